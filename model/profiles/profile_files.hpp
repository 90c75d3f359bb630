#pragma once

#include <string>
#include <vector>

namespace tracesim::model {

/// The canonical paths of the files that load_profile reads for it. Throws InputError.
std::vector<std::string> profile_files(std::string_view name_or_path);

}  // namespace tracesim::model
