#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace tracesim::test {

struct Result {
    int status = 0;  ///< As a shell has it: 128 plus the number of a signal that ended the command.
    std::string out;
    std::string err;
    long peak_kib = 0;       ///< Resident memory.
    double cpu_seconds = 0;  ///< User and system, with its children's.
};

/// A new folder for one test's files, removed with all of them at the end.
class Scratch {
public:
    Scratch();
    ~Scratch();
    Scratch(const Scratch&) = delete;
    Scratch& operator=(const Scratch&) = delete;

    const std::filesystem::path& path() const { return path_; }
    bool has(std::string_view name) const { return std::filesystem::exists(path_ / name); }
    std::string read(std::string_view name) const;
    void write(std::string_view name, std::string_view content) const;

    /// Runs a program from PATH in this folder, which is its HOME too, with no shell in between.
    Result run(const std::vector<std::string>& arguments, std::string_view input = {}) const;

private:
    std::filesystem::path path_;
};

std::vector<std::string> lines_of(const std::string& text);

}  // namespace tracesim::test
