package org.apache.spark.shuffle.shuttle

import java.nio.charset.StandardCharsets.ISO_8859_1
import java.nio.file.{Files, Path}

/** Reads files so that they can be searched for text or for bytes. */
object FileText {

  /** Each file at or below the path, with a character for each byte. */
  def under(root: Path): Seq[String] = {
    val paths = Files.walk(root)
    try
      paths.toArray.toSeq.map(_.asInstanceOf[Path]).filter(Files.isRegularFile(_)).map(Files.readString(_, ISO_8859_1))
    finally paths.close()
  }
}
