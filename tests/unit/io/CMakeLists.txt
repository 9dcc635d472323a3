tenon_unit_test(io SOURCES TensorFileTest.cpp TensorProtoTest.cpp LINK TenonIO)
