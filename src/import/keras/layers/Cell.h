// Runs the cell of a SimpleRNN, a GRU or an LSTM over a sequence.
#pragma once

#include "import/keras/LayerKind.h"

namespace tenon::keras {

struct Sweep {
  /// [batch, steps, features], and [batch, steps] or nothing.
  Value sequence, mask;
  /// Empty for zeros.
  Values initialStates;
  bool isBackwards = false;
  /// What a masked step gives: zeros, or the previous step's output. Before any step that is zeros too, or
  /// the initial state.
  enum class Gap : std::uint8_t { Zeros, Previous, PreviousOrInitial } gap = Gap::Zeros;
};

struct Swept {
  /// In the order of the input's steps, whichever way the sweep went.
  Value outputs;
  Value lastOutput;
  Values states;
};

/// `cell` is a call of the layer that has the cell's settings and weights: an LSTM, say, or an LSTMCell.
Expected<Swept> sweepCell(Call &cell, const Sweep &sweep);

Slots cellSlots(const Layer &layer);

} // namespace tenon::keras
