tenon_unit_test(data SOURCES DataSetTest.cpp LINK TenonData)
