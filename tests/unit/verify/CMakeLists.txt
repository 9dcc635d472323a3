tenon_unit_test(verify SOURCES DraftTest.cpp IsolationTest.cpp SearchTest.cpp LINK TenonVerify)
