package tenon;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.UUID;

/** Files that replace the old ones only when all are whole. A failure is an IllegalArgumentException. */
final class OutputFiles implements AutoCloseable {
  private static final int MOST_LINKS = 40;

  /** By temporary name. */
  private final Map<Path, Path> targets = new LinkedHashMap<>();
  private final Thread onSignal = new Thread(this::discard);
  private boolean isDiscarded;

  OutputFiles() { Runtime.getRuntime().addShutdownHook(onSignal); }

  /** Fails unless files could be written in the folder, which is made later if it is missing. */
  static void checkCanWriteIn(Path folder) {
    Path nearest = folder.toAbsolutePath();
    while (!Files.exists(nearest))
      nearest = nearest.getParent();
    if (!Files.isDirectory(nearest))
      throw new IllegalArgumentException("cannot write in " + folder + ": " + nearest + " is not a folder");
    if (!Files.isWritable(nearest))
      throw new IllegalArgumentException("cannot write in " + folder + ": " + nearest + " is read-only");
  }

  /** A link is followed and kept. A pipe or a device is written at once. */
  void write(Path path, ByteBuffer... parts) {
    try (FileChannel file = Files.exists(path) && !Files.isRegularFile(path)
                                ? FileChannel.open(path, StandardOpenOption.WRITE)
                                : openBeside(path)) {
      for (ByteBuffer part : parts)
        while (part.hasRemaining())
          file.write(part);
    } catch (IOException problem) {
      throw unwritable(path, problem);
    }
  }

  synchronized void commit() {
    targets.forEach((temporary, target) -> {
      try {
        Files.move(temporary, target, StandardCopyOption.ATOMIC_MOVE);
      } catch (IOException problem) {
        throw unwritable(target, problem);
      }
    });
    targets.clear();
  }

  @Override
  public void close() {
    discard();
    try {
      Runtime.getRuntime().removeShutdownHook(onSignal);
    } catch (IllegalStateException stopping) {
      // The hook is running.
    }
  }

  private synchronized FileChannel openBeside(Path path) throws IOException {
    if (isDiscarded)
      throw new IOException("the program is stopping");
    Files.createDirectories(path.toAbsolutePath().getParent());
    Path target = path;
    for (int links = 0; Files.isSymbolicLink(target); ++links) {
      if (links == MOST_LINKS)
        throw new IOException("too many levels of symbolic links");
      target = target.resolveSibling(Files.readSymbolicLink(target));
    }
    Path temporary = target.resolveSibling(".tenon-" + UUID.randomUUID());
    FileChannel file = FileChannel.open(temporary, StandardOpenOption.CREATE_NEW, StandardOpenOption.WRITE);
    targets.put(temporary, target);
    if (Files.exists(target))
      Files.setPosixFilePermissions(temporary, Files.getPosixFilePermissions(target));
    return file;
  }

  private synchronized void discard() {
    isDiscarded = true;
    for (Path temporary : targets.keySet())
      temporary.toFile().delete();
  }

  private static IllegalArgumentException unwritable(Path path, IOException problem) {
    return new IllegalArgumentException("cannot write " + path + ": " + problem, problem);
  }
}
