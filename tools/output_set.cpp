#include "tools/output_set.hpp"

#include "model/input_error.hpp"
#include "model/profiles/profile_files.hpp"

#include <fmt/core.h>

namespace tracesim::tools {

OutputSet::OutputSet(const Arguments& arguments)
{
    // A pipe could not be read again.
    const std::string cpu = arguments.last("cpu").value_or("");
    if (std::error_code ignored; std::filesystem::is_regular_file(cpu, ignored)) {
        for (const std::string& file : model::profile_files(cpu)) {
            protect(file, "the profile " + file);
        }
    }
}

void OutputSet::protect(std::string input, std::string description)
{
    inputs_.emplace_back(std::move(input), std::move(description));
}

OutputFile& OutputSet::add(const std::string& name, OutputFile::Kind kind)
{
    OutputFile& file = files_.emplace_back(name, kind);
    for (const auto& [input, description] : inputs_) {
        if (file.would_replace(input)) {
            throw model::InputError(
                fmt::format("writing '{}' would replace {}", name, description));
        }
    }
    for (const OutputFile& other : files_) {
        if (&other != &file && file.collides_with(other)) {
            throw model::InputError(fmt::format(
                "the outputs '{}' and '{}' would overwrite each other", other.name(), name));
        }
    }
    return file;
}

OutputFile* OutputSet::add_for(const Arguments& arguments, const std::string& option)
{
    const std::optional<std::string> name = arguments.last(option);
    return name ? &add(*name) : nullptr;
}

void OutputSet::check() const
{
    for (const OutputFile& file : files_) {
        file.check();
    }
}

void write_whole(OutputFile* file, std::string_view text)
{
    if (file != nullptr) {
        file->write(text);
        file->finish();
    }
}

}  // namespace tracesim::tools
