package tenon;

import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;

/** What {@code java -jar} starts: {@code tenon run} for the jar's own model, or for one that is named. */
final class Main {
  private static final int BAD_INPUT = 2, FAULT = 3;
  private static final String OPTIONS =
      "  --input [NAME=]FILE...  .npy or .pb files; unnamed ones go in graph order\n"
      + "  --output-dir DIR        Where to write output_0, output_1, ...\n"
      + "  --output-format npy|pb  By default, npy\n"
      + "  --threads N             By default, one for each CPU\n"
      + "  --describe              List the inputs and outputs, and run nothing";

  private final boolean isPacked = PackedModel.isOnClassPath();
  private final List<String> inputFiles = new ArrayList<>();
  private Path modelPath, outputFolder;
  private String outputFormat = "npy";
  private int threads;
  private boolean describes, helps;

  private Main() {}

  public static void main(String[] words) {
    try {
      Main command = new Main();
      command.parse(new ArrayDeque<>(List.of(words)));
      command.execute();
    } catch (TenonException refusal) {
      stop(refusal.code() == TenonException.Code.INTERNAL ? FAULT : BAD_INPUT, refusal.getMessage());
    } catch (IllegalArgumentException refusal) {
      stop(BAD_INPUT, refusal.getMessage());
    } catch (OutOfMemoryError shortage) {
      stop(BAD_INPUT, "out of memory; give Java more with -Xmx");
    } catch (RuntimeException fault) {
      fault.printStackTrace();
      stop(FAULT, fault.toString());
    }
  }

  private static void stop(int status, String message) {
    System.err.println((status == FAULT ? "tenon: internal error: " : "tenon: error: ") + visible(message));
    System.exit(status);
  }

  /** A name from a model must not drive the terminal. */
  private static String visible(String text) {
    return String.valueOf(text).replaceAll("[\\p{Cc}\\u202a-\\u202e\\u2066-\\u2069&&[^\\n]]", "?");
  }

  private static void print(String line) {
    System.out.println(visible(line));
    if (System.out.checkError())
      throw new IllegalArgumentException("cannot write to standard output");
  }

  private void parse(Deque<String> words) {
    while (!words.isEmpty()) {
      String word = words.pop();
      int equals = word.startsWith("--") ? word.indexOf('=') : -1;
      if (equals >= 0)
        words.push(word.substring(equals + 1));
      parseOption(equals < 0 ? word : word.substring(0, equals), words);
    }
  }

  private void parseOption(String option, Deque<String> words) {
    switch (option) {
    case "--input":
      do
        inputFiles.add(valueOf(option, words, ".+", "a file"));
      while (!words.isEmpty() && !words.peek().startsWith("-"));
      break;
    case "--output-dir":
      outputFolder = Path.of(valueOf(option, words, ".+", "a folder"));
      break;
    case "--output-format":
      outputFormat = valueOf(option, words, "npy|pb", "npy or pb");
      break;
    case "--threads":
      threads = Integer.parseInt(valueOf(option, words, "[1-9]\\d{0,2}", "a number from 1 to 999"));
      break;
    case "--describe":
      describes = true;
      break;
    case "-h":
    case "--help":
      helps = true;
      break;
    default:
      if (option.startsWith("-") || isPacked || modelPath != null)
        throw new IllegalArgumentException("'" + option + "' was not expected\n" + usage());
      modelPath = Path.of(option);
    }
  }

  private static String valueOf(String option, Deque<String> words, String pattern, String meaning) {
    if (words.isEmpty() || !words.peek().matches("(?s)" + pattern))
      throw new IllegalArgumentException(option + " needs " + meaning);
    return words.pop();
  }

  private String usage() {
    return "Usage: java -jar " + (isPacked ? "MODEL.jar" : "tenon.jar ARTEFACT") + " [OPTIONS]\n" + OPTIONS;
  }

  private void execute() {
    if (helps) {
      print(usage());
    } else if (!isPacked && modelPath == null) {
      throw new IllegalArgumentException("name an artefact, before --input\n" + usage());
    } else if (describes) {
      try (ArtefactFile file = isPacked ? PackedModel.onClassPath() : ArtefactFile.of(modelPath)) {
        print(Description.read(file).toString());
      }
    } else {
      if (outputFolder != null)
        OutputFiles.checkCanWriteIn(outputFolder);
      try (Model model = isPacked ? Model.loadPacked(threads) : Model.load(modelPath, threads)) {
        report(model.outputs(), model.run(readInputs(model.inputs())));
      }
    }
  }

  private Value[] readInputs(List<Port> ports) {
    String[] files = new String[ports.size()];
    Deque<String> unnamed = new ArrayDeque<>();
    for (String word : inputFiles) {
      int named = portNamedBy(word, ports);
      if (named < 0)
        unnamed.add(word);
      else if (files[named] != null)
        throw new IllegalArgumentException("input '" + ports.get(named).name() + "' is given twice");
      else
        files[named] = word.substring(ports.get(named).name().length() + 1);
    }
    Value[] values = new Value[files.length];
    for (int i = 0; i < files.length; ++i) {
      String file = files[i] != null ? files[i] : unnamed.poll();
      if (file != null)
        values[i] = ValueFiles.read(Path.of(file), ports.get(i).kind());
      else if (!ports.get(i).kind().isOptional())
        throw new IllegalArgumentException("give --input a file for each of " + ports + "\n" + usage());
    }
    if (!unnamed.isEmpty())
      throw new IllegalArgumentException("no input is left for " + unnamed.peek() + "; the model has " +
                                         ports);
    return values;
  }

  /** A name may itself hold "=", so the longest counts. Gives -1 for none. */
  private static int portNamedBy(String word, List<Port> ports) {
    for (int end = word.lastIndexOf('='); end >= 0; end = word.lastIndexOf('=', end - 1))
      for (int i = 0; i < ports.size(); ++i)
        if (ports.get(i).name().equals(word.substring(0, end)))
          return i;
    return -1;
  }

  private void report(List<Port> ports, Outputs outputs) {
    if (outputFolder != null)
      save(ports, outputs);
    for (int i = 0; i < ports.size(); ++i)
      print(ports.get(i).name().replace('\n', '?') + ": " + Summary.of(outputs.get(i)) +
            (outputFolder == null ? "" : "  -> " + fileOf(ports, i)));
  }

  private void save(List<Port> ports, Outputs outputs) {
    // Before the first write, so that a refusal makes no folder.
    List<ByteBuffer[]> contents = new ArrayList<>();
    for (int i = 0; i < ports.size(); ++i)
      contents.add(encode(ports.get(i), outputs.get(i)));
    try (OutputFiles files = new OutputFiles()) {
      for (int i = 0; i < ports.size(); ++i)
        files.write(fileOf(ports, i), contents.get(i));
      files.commit();
    }
  }

  private Path fileOf(List<Port> ports, int index) {
    return outputFolder.resolve("output_" + index + "." + formatOf(ports.get(index)));
  }

  private String formatOf(Port port) { return port.kind() == Port.Kind.TENSOR ? outputFormat : "pb"; }

  private ByteBuffer[] encode(Port port, Value value) {
    if (formatOf(port).equals("pb"))
      return new ByteBuffer[] {ByteBuffer.wrap(OnnxValues.encode(port.name(), value, port.kind()))};
    return new ByteBuffer[] {Npy.header((Tensor)value), ((Tensor)value).bytes()};
  }
}
