<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0"
         xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>io.shuttle</groupId>
    <artifactId>shuttle-parent</artifactId>
    <version>0.1.0</version>
  </parent>

  <artifactId>shuttle-flink</artifactId>
  <name>Shuttle for Flink</name>

  <dependencies>
    <dependency>
      <groupId>io.shuttle</groupId>
      <artifactId>shuttle-core</artifactId>
      <version>${project.version}</version>
    </dependency>
  </dependencies>

  <build>
    <!-- One folder for each line, so that building one does not undo the other. -->
    <directory>${project.basedir}/target/flink-${flink.line}</directory>
  </build>
</project>
