#pragma once

namespace tether::detail::launcher {

/// Names an empty file in memory that the first process has open. Any process that uses a GPU makes
/// it longer, so that a job script does not report that it reached none.
inline constexpr const char* note_variable = "_TETHER_RUN_NOTE";
inline constexpr const char* note_name = "tether-run";

}  // namespace tether::detail::launcher
