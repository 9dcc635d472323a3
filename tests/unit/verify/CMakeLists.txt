tenon_unit_test(verify SOURCES IsolationTest.cpp SearchTest.cpp LINK TenonVerify)
