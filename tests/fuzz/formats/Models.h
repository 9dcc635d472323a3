// Small ONNX models, as seeds and to make seeds from.
#pragma once

#include "draft/Draft.h"
#include "fuzz/Format.h"

namespace tenon::parsers {

/// Convolution, ReLU, pooling and a dense layer, in under 600 bytes.
draft::Model smallNetwork();
/// A chain of nodes from "x", which is float32[1x2x6x6]. The constants "w", "b" and "m" fit that.
draft::Model chainOf(std::vector<draft::Node> nodes);

/// Encoded models: each operator that `tenon fuzz` draws, alone, and what it does not draw.
Payloads onnxSeeds(Seeds seeds);

/// Imports the model as the driver does, and verifies the IR.
Error importOnnx(std::string_view bytes);

} // namespace tenon::parsers
