tenon_unit_test(report SOURCES LayoutTest.cpp PageTest.cpp LINK TenonReport)
