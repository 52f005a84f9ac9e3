<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0"
         xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>io.shuttle</groupId>
    <artifactId>shuttle-parent</artifactId>
    <version>0.1.0</version>
    <relativePath>../../clients/jvm/pom.xml</relativePath>
  </parent>

  <!-- This is only for Spotless. Each engine's benchmarks compile these sources with their own. -->
  <artifactId>shuttle-perf-harness</artifactId>
  <name>What the benchmarks of all engines share</name>
</project>
