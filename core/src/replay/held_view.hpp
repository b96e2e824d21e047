// SPDX-License-Identifier: Apache-2.0
// Declaring these needs no Kokkos. kokkos/view_holds.cpp defines them.
#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

namespace tether::detail {

/// One reference to a View's allocation, which all graphs share. Kokkos's count of references
/// therefore tells whether the program still has the View.
class HeldView {
 public:
  /// `record` is Kokkos's. Returns null if the View is already being destroyed.
  static std::shared_ptr<HeldView> of(void* record);
  /// The View in one of Kokkos's own memory spaces that contains `address`, or null.
  static std::shared_ptr<HeldView> of_stock_view_at(const void* address);
  /// The Views that only graphs still hold.
  static std::vector<std::shared_ptr<HeldView>> all_replaced();
  /// The number of references to that record.
  static std::size_t copies_of(void* record) noexcept;

  /// Takes over a reference that the caller has.
  explicit HeldView(void* record) noexcept : m_record(record) {}
  ~HeldView();
  HeldView(const HeldView&) = delete;
  HeldView& operator=(const HeldView&) = delete;

  void* record() const noexcept { return m_record; }
  std::string label() const;
  /// Whether the program has resized or destroyed the View, so that only graphs hold it.
  bool replaced() const noexcept;
  /// Whether it is in one of Kokkos's own memory spaces. Freeing it then waits for the device.
  bool is_stock() const noexcept;

 private:
  void* m_record;
};

}  // namespace tether::detail
