# SPDX-License-Identifier: Apache-2.0
# A user's Makefile: it takes Tether from pkg-config, and names Debian's Kokkos itself.
CXXFLAGS += -std=c++20 -isystem /usr/include/trilinos $(shell pkg-config --cflags tether)
TETHER_LIBS = $(shell pkg-config --libs tether)
KOKKOS_LIBS = -ltrilinos_kokkoscore

replay: replay.o
	$(CXX) $(CXXFLAGS) $^ $(TETHER_LIBS) $(KOKKOS_LIBS) -o $@

%.o: %.cpp
	$(CXX) $(CXXFLAGS) -c $< -o $@
