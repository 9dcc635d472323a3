package tenon;

import java.io.IOException;
import java.io.InputStream;
import java.io.RandomAccessFile;
import java.net.URL;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.zip.ZipEntry;
import java.util.zip.ZipException;
import java.util.zip.ZipFile;
import tenon.TenonException.Code;

/** Unpacks what {@code tenon compile --emit jar} adds to this library. docs/java.md gives the layout. */
final class PackedModel {
  private static final String FOLDER = "tenon/packed/";
  private static final int PACKING_VERSION = 1;
  private static final Pattern HEADING = Pattern.compile("tenon-model ([1-9][0-9]{0,8})\n");
  private static final int ZIP_START = 0x504b0304;
  /** "TENONART". */
  private static final long ARTEFACT_END = 0x54454e4f4e415254L;

  private static final List<Path> PLUGINS = new ArrayList<>();

  private interface Entries {
    /** Null if there is none. */
    InputStream open(String name) throws IOException;
  }

  private PackedModel() {}

  /** An artefact starts with its first partition, which a plug-in may write as a zip file. */
  static boolean isJar(Path path) {
    if (!Files.isRegularFile(path))
      return false;
    try (RandomAccessFile file = new RandomAccessFile(path.toFile(), "r")) {
      boolean startsAsZip = file.readInt() == ZIP_START;
      file.seek(file.length() - Long.BYTES);
      return startsAsZip && file.readLong() != ARTEFACT_END;
    } catch (IOException unreadable) {
      // The runtime will say why.
      return false;
    }
  }

  static ArtefactFile inJar(Path path) {
    try (ZipFile jar = new ZipFile(path.toFile())) {
      return unpack(path.toString(), name -> {
        ZipEntry entry = jar.getEntry(name);
        return entry == null ? null : jar.getInputStream(entry);
      });
    } catch (ZipException damage) {
      throw malformed(path.toString(), "the jar is cut or damaged: " + damage.getMessage());
    } catch (IOException | InvalidPathException problem) {
      throw ArtefactFile.unreadable(path.toString(), problem);
    }
  }

  static boolean isOnClassPath() { return loader().getResource(FOLDER + "contents") != null; }

  static ArtefactFile onClassPath() {
    try {
      List<URL> found = Collections.list(loader().getResources(FOLDER + "contents"));
      if (found.size() != 1)
        throw new TenonException(Code.FILE, "the class path has " + found.size() + " packed models " + found +
                                                "; give Model.load the path of a jar from --emit jar");
      return unpack("the packed model", loader()::getResourceAsStream);
    } catch (IOException | InvalidPathException problem) {
      throw ArtefactFile.unreadable("the packed model", problem);
    }
  }

  private static ClassLoader loader() { return PackedModel.class.getClassLoader(); }

  private static ArtefactFile unpack(String jar, Entries entries) throws IOException {
    String contents;
    try (InputStream text = open(jar, entries, "contents")) {
      contents = new String(text.readNBytes(4096), StandardCharsets.UTF_8);
    }
    Matcher heading = HEADING.matcher(contents);
    if (!heading.lookingAt())
      throw malformed(jar, "the list of its contents is damaged");
    if (Integer.parseInt(heading.group(1)) > PACKING_VERSION)
      throw new TenonException(Code.UNSUPPORTED, "'" + jar + "': the packed model has version " +
                                                     heading.group(1) +
                                                     ", and this library reads up to version " +
                                                     PACKING_VERSION + "; use the jar of a newer Tenon");
    String pluginName = contents.substring(heading.end());
    if (pluginName.contains("/") || pluginName.matches("\\.\\.?"))
      throw malformed(jar, "the name of its plug-in is a path");
    Path plugin = null;
    if (!pluginName.isEmpty())
      try (InputStream code = open(jar, entries, "plugin")) {
        plugin = keepPlugin(pluginName, code.readAllBytes());
      }
    try (InputStream artefact = open(jar, entries, "artefact")) {
      return ArtefactFile.of(artefact, jar, plugin);
    }
  }

  /** A plug-in is never unloaded, so all the models that bring the same one share one file. */
  private static synchronized Path keepPlugin(String name, byte[] code) throws IOException {
    for (Path kept : PLUGINS)
      if (kept.endsWith(name) && Files.exists(kept) && Arrays.equals(Files.readAllBytes(kept), code))
        return kept;
    Path file = Native.createFolder().resolve(name);
    file.getParent().toFile().deleteOnExit();
    file.toFile().deleteOnExit();
    PLUGINS.add(Files.write(file, code, StandardOpenOption.CREATE_NEW));
    return file;
  }

  private static InputStream open(String jar, Entries entries, String name) throws IOException {
    InputStream entry = entries.open(FOLDER + name);
    if (entry == null)
      throw malformed(jar, "it holds no compiled model; `tenon compile --emit jar` writes a jar that does");
    return entry;
  }

  private static TenonException malformed(String jar, String problem) {
    return new TenonException(Code.FORMAT, "'" + jar + "': " + problem);
  }
}
