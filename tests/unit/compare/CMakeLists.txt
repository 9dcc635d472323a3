tenon_unit_test(compare SOURCES CompareTest.cpp LINK TenonCompare)
