#include "import/onnx/Operand.h"

namespace tenon::onnx {
namespace {

bool isAbsent(const Operand &operand) { return operand.present && tn::scalarValue(operand.present) == 0.0; }

Form formOf(const Operand &operand) {
  Form form{.isOptional = static_cast<bool>(operand.present),
            .isSequence = operand.sequence.has_value(),
            .isAbsent = isAbsent(operand),
            .type = operand.type()};
  if (!operand.sequence) {
    form.ranks = {tn::rankOf(operand.tensor)};
    return form;
  }
  form.isPacked = operand.sequence->isPacked();
  form.extents = operand.sequence->commonExtents();
  for (Value item : operand.sequence->items)
    form.ranks.push_back(tn::rankOf(item));
  return form;
}

bool isEmptyList(const Form &form) { return form.isSequence && !form.isPacked && form.ranks.empty(); }

std::optional<Form> commonForm(const Form &a, const Form &b) {
  if (a.isSequence != b.isSequence)
    return std::nullopt;
  auto contents = [](const Form &form) { return std::pair(!form.isAbsent, !isEmptyList(form)); };
  Form common = contents(a) < contents(b) ? b : a;
  common.isOptional = a.isOptional || b.isOptional;
  if (a.isAbsent || b.isAbsent)
    return common;
  if (!isEmptyList(a) && !isEmptyList(b)) {
    if (a.type != b.type)
      return std::nullopt;
    common.extents = intersect(a.extents, b.extents);
  }
  if (a.isPacked || b.isPacked || a.ranks != b.ranks) {
    if (!common.isSequence)
      return std::nullopt;
    common.isPacked = true;
    common.ranks.clear();
  }
  return common;
}

Error flattenInto(Emitter::Values &tensors, Emitter &emit, const Operand &operand, const Form &form) {
  if (form.isOptional)
    tensors.push_back(operand.present ? operand.present : emit.scalar(ElementType::Bool, 1));
  if (form.isPacked) {
    const bool isEmpty = isAbsent(operand) || operand.sequence->count() == 0;
    const Sequence packed =
        TENON_TRY(pack(emit, isEmpty ? Sequence{form.type} : *operand.sequence, std::ssize(form.extents)));
    tensors.append({packed.shapes, packed.elements});
  } else if (isAbsent(operand)) {
    for (int64_t rank : form.ranks)
      tensors.push_back(TENON_TRY(emit.constant(Tensor(form.type, Extents(rank, 0)))));
  } else if (operand.sequence) {
    llvm::append_range(tensors, operand.sequence->items);
  } else {
    tensors.push_back(operand.tensor);
  }
  return Error::success();
}

} // namespace

std::string Operand::describe() const {
  return fmt::format("{}{}", present ? "optional " : "",
                     sequence ? fmt::format("sequence of {}", nameOf(type())) : tn::describe(tensor));
}

Expected<Operand> unwrapOptional(Emitter &emit, Operand operand) {
  if (operand.present)
    TENON_CHECK(emit.requireAll(std::exchange(operand.present, {}), "the optional must hold a value"));
  return operand;
}

Forms formsOf(llvm::ArrayRef<Operand> operands) {
  Forms forms;
  llvm::transform(operands, std::back_inserter(forms), formOf);
  return forms;
}

std::optional<Forms> commonForms(llvm::ArrayRef<Form> a, llvm::ArrayRef<Form> b) {
  if (a.size() != b.size())
    return std::nullopt;
  Forms forms;
  for (auto [first, second] : llvm::zip(a, b)) {
    std::optional<Form> common = commonForm(first, second);
    if (!common)
      return std::nullopt;
    forms.push_back(std::move(*common));
  }
  return forms;
}

Expected<Emitter::Values> flatten(Emitter &emit, llvm::ArrayRef<Operand> operands,
                                  llvm::ArrayRef<Form> forms) {
  Emitter::Values tensors;
  for (auto [operand, form] : llvm::zip(operands, forms))
    TENON_CHECK(flattenInto(tensors, emit, operand, form));
  return tensors;
}

Operands unflatten(Emitter &emit, llvm::ArrayRef<Value> tensors, llvm::ArrayRef<Form> forms) {
  Operands operands;
  for (const Form &form : forms) {
    Operand &operand = operands.emplace_back();
    if (form.isOptional)
      operand.present = tensors.consume_front();
    if (form.isAbsent)
      operand.present = emit.scalar(ElementType::Bool, 0);
    if (!form.isSequence) {
      operand.tensor = tensors.consume_front();
    } else if (form.isPacked) {
      operand.sequence = Sequence{form.type, {}, tensors[0], tensors[1], form.extents};
      tensors = tensors.drop_front(2);
    } else {
      operand.sequence = Sequence{form.type, tensors.take_front(form.ranks.size()).vec()};
      tensors = tensors.drop_front(form.ranks.size());
    }
  }
  operands.insert(operands.end(), tensors.begin(), tensors.end());
  return operands;
}

Expected<Operands> loopOver(Emitter &emit, const Dim &trips, bool conditional, const Operands &initial,
                            llvm::function_ref<Expected<Operands>(Value, Operands)> body) {
  Forms forms = formsOf(initial);
  bool widened = false;
  auto flatBody = [&](Value iteration, llvm::ArrayRef<Value> tensors) -> Expected<Emitter::Values> {
    const Operands given = TENON_TRY(body(iteration, unflatten(emit, tensors, forms)));
    if (given.size() < initial.size())
      return badInput("the body gives {} values, but {} are carried", given.size(), initial.size());
    const auto carried = llvm::ArrayRef(given).take_front(initial.size());
    Forms common;
    for (auto [form, before, after] : llvm::zip(forms, initial, carried)) {
      const std::optional<Form> wider = commonForm(form, formOf(after));
      if (!wider)
        return badInput("a value that the loop carries must keep one rank and element type, but is {} and {}",
                        before.describe(), after.describe());
      common.push_back(*wider);
    }
    widened = std::exchange(forms, common) != common;
    if (widened)
      return badInput("the body must be built again");
    Emitter::Values next = TENON_TRY(flatten(emit, carried, forms));
    for (const Operand &stacked : llvm::drop_begin(given, initial.size())) {
      if (!stacked.isTensor())
        return badInput("a scan output must be a tensor, not {}", stacked.describe());
      next.push_back(stacked.tensor);
    }
    return next;
  };
  // Forms only widen, and not for ever.
  while (true) {
    const Emitter::Values start = TENON_TRY(flatten(emit, initial, forms));
    Expected<Emitter::Values> results = emit.loop(trips, conditional, start, flatBody);
    if (!std::exchange(widened, false))
      return unflatten(emit, TENON_TRY(std::move(results)), forms);
    llvm::consumeError(results.takeError());
  }
}

} // namespace tenon::onnx
