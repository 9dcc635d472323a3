tenon_unit_test(onnx SOURCES ImporterTest.cpp OperatorsTest.cpp TestModel.cpp LINK TenonOnnx)
