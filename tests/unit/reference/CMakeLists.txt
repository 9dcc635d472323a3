tenon_unit_test(reference SOURCES Evaluation.cpp InterpreterTest.cpp OperationsTest.cpp LINK TenonReference)
