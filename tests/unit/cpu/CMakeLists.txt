tenon_unit_test(cpu SOURCES ArenaPlanTest.cpp MachineTest.cpp ProductTilingTest.cpp LINK TenonCpu)
