package org.apache.spark.shuffle.shuttle

import java.io.EOFException
import java.security.PrivilegedExceptionAction
import java.util.{HashMap => JavaHashMap, Map => JavaMap}

import io.shuttle.SharedStorage
import io.shuttle.storage.SecretFilter
import io.shuttle.transport.Transport
import org.apache.hadoop.conf.Configuration
import org.apache.hadoop.fs.{ChecksumException, FileSystem, Path}
import org.apache.hadoop.security.UserGroupInformation
import org.apache.spark.SparkConf
import org.apache.spark.deploy.SparkHadoopUtil

/** Reads HDFS with Spark's own Hadoop client and configuration. Calls come on other threads, so each names the user. */
private[shuttle] final class HadoopStorage(conf: SparkConf, user: UserGroupInformation) extends SharedStorage {

  override def list(url: String): JavaMap[String, java.lang.Long] = asUser {
    val path = new Path(url)
    val sizes = new JavaHashMap[String, java.lang.Long]
    fileSystem(path).listStatus(path).foreach(file => sizes.put(file.getPath.getName, file.getLen))
    sizes
  }

  override def open(url: String): SharedStorage.File = asUser {
    val path = new Path(url)
    val input = fileSystem(path).open(path)
    new SharedStorage.File {
      override def read(position: Long, target: Array[Byte]): Unit = asUser(input.readFully(position, target))
      override def close(): Unit = input.close()
    }
  }

  /** Hadoop keeps one for each user and cluster, which the job shares. So it is never closed here. */
  private def fileSystem(path: Path): FileSystem = {
    SharedStorage.requireHdfs(path.toUri)
    path.getFileSystem(HadoopStorage.configuration(conf))
  }

  private def asUser[T](call: => T): T =
    try user.doAs(new PrivilegedExceptionAction[T] { override def run(): T = call })
    catch { case _: ChecksumException => throw new EOFException("HDFS has no sound copy of a block") }
}

private[shuttle] object HadoopStorage {
  // Hadoop may repeat a positioned read on threads of its own.
  private val secretFilter = new SecretFilter("hedgedRead")

  // Guarded by this. Making a configuration parses files, which is too slow for each task.
  private var last: Option[(SparkConf, Configuration)] = None

  /** The JVM's transport, with the access of the user that this thread runs as. */
  def transport(conf: SparkConf): Transport =
    Transport.shared().`with`(new HadoopStorage(conf, UserGroupInformation.getCurrentUser))

  private def configuration(conf: SparkConf): Configuration = synchronized {
    if (!last.exists(_._1 eq conf)) {
      secretFilter.install()
      last = Some((conf, SparkHadoopUtil.get.newConfiguration(conf)))
    }
    last.get._2
  }
}
