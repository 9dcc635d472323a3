tenon_library(TenonArtefact SOURCES ArtefactWriter.cpp LoadedArtefact.cpp ValueInfo.cpp LINK TenonSupport TenonRuntime)
