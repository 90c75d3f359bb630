#pragma once

#include "tools/commands/options.hpp"
#include "tools/output_file.hpp"

#include <list>

namespace tracesim::tools {

/// The files that one command writes. None may be another of them, or one of its inputs. They are
/// opened before anything runs, so that a bad name is found at once. Failures throw InputError.
class OutputSet {
public:
    /// The files of the profile that --cpu names are inputs.
    explicit OutputSet(const Arguments& arguments);

    /// A message calls it `description`, such as "the program".
    void protect(std::string input, std::string description);

    /// It lives as long as the set.
    OutputFile& add(const std::string& name, OutputFile::Kind kind = OutputFile::Kind::text);
    /// The file that an option names, or null.
    OutputFile* add_for(const Arguments& arguments, const std::string& option);

    const std::list<OutputFile>& files() const { return files_; }

    /// Throws if one has failed.
    void check() const;

private:
    std::vector<std::pair<std::string, std::string>> inputs_;
    std::list<OutputFile> files_;
};

/// Replaces the content of a file, unless it is null.
void write_whole(OutputFile* file, std::string_view text);

}  // namespace tracesim::tools
