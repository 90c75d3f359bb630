#pragma once

#include <string>
#include <string_view>

namespace tracesim::tools {

/// Unpacks xz, gzip, zstd or bzip2, told by content. `size` is that of the result, or 0 if it is
/// not known. Throws InputError, whose message goes on from a file's name.
std::string unpack(std::string_view packed, std::size_t size = 0);

}  // namespace tracesim::tools
