package tenon;

import java.io.IOException;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/** The files of {@link Main}. What is wrong with one is an IllegalArgumentException. */
final class ValueFiles {
  private ValueFiles() {}

  static List<Tensor> itemsOf(Value value) {
    if (value == null)
      return List.of();
    return value instanceof Sequence ? ((Sequence)value).items() : List.of((Tensor)value);
  }

  static Value read(Path path, Port.Kind kind) {
    try {
      if (Files.size(path) > Buffers.MAX_SIZE)
        throw new IllegalArgumentException("the file exceeds 2 GiB");
      ByteBuffer contents = ByteBuffer.wrap(Files.readAllBytes(path)).order(ByteOrder.LITTLE_ENDIAN);
      if (!Npy.recognises(contents))
        return OnnxValues.decode(contents, kind);
      if (kind.isSequence())
        throw new IllegalArgumentException(
            "a .npy file holds one tensor; give a SequenceProto in a .pb file");
      return Npy.decode(contents);
    } catch (IOException problem) {
      throw new IllegalArgumentException("cannot read " + path + ": " + problem, problem);
    } catch (BufferUnderflowException cut) {
      throw new IllegalArgumentException(path + ": the file is cut short, or is no .npy or .pb file", cut);
    } catch (IllegalArgumentException problem) {
      throw new IllegalArgumentException(path + ": " + problem.getMessage(), problem);
    }
  }
}
