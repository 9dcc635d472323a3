tenon_library(TenonNvdlaSimulator HOT
  SOURCES Cdp.cpp ConvPlan.cpp ConvRun.cpp ConvWeights.cpp Copies.cpp Device.cpp Emu.cpp Listing.cpp LookUp.cpp
          Memory.cpp Ordering.cpp Pdp.cpp Pixels.cpp Planner.cpp Ports.cpp Program.cpp Schedule.cpp SdpPlan.cpp SdpRun.cpp
          Steps.cpp Winograd.cpp Workers.cpp
  LINK TenonNvdlaFormat TenonRuntime)
# The hardware rounds after every operation.
target_compile_options(TenonNvdlaSimulator PRIVATE -ffp-contract=off)
