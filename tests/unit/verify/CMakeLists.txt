tenon_unit_test(verify SOURCES IsolationTest.cpp LINK TenonVerify)
