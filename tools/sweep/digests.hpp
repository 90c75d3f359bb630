#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace tracesim::tools::sweep {

/// 32 hexadecimal digits.
std::string digest_of(std::string_view bytes);

/// The shared libraries of the running tracesim.
std::vector<std::string> own_libraries();

/// Tells the state of files, and reads each only once for as long as it stays the same.
class FileDigests {
public:
    /// Of a file's bytes or of the names in a folder, or a word for what else is there.
    std::string of(const std::string& path);

    /// The same, but if the file has changed since `start`, a word that `of` never gives.
    std::string as_of(const std::string& path, std::int64_t start);
    /// The time that a file would get now.
    static std::int64_t now();

private:
    struct Known {
        std::array<std::int64_t, 4> stamp{};
        std::string digest;
    };

    std::map<std::string, Known> known_;
};

}  // namespace tracesim::tools::sweep
