apiVersion: v2
name: shuttle
description: Workers of Shuttle, a remote shuffle service for Apache Spark and Flink.
type: application
version: 0.1.0
appVersion: 0.1.0
