// Finds a profile's file and those of its bases.

#include "model/profiles/built_in_profiles.hpp"
#include "model/profiles/profile_sections.hpp"

#include <cerrno>
#include <cstring>
#include <filesystem>
#include <fstream>

namespace tracesim::model {
namespace {

namespace fs = std::filesystem;
using namespace toml_values;

constexpr u64 format_version = 1;
constexpr std::size_t longest_file = 1 << 20;

struct Source {
    std::string label;  ///< For messages.
    std::string text;
    fs::path file;  ///< Canonical; empty if built in.
};

Source read_file(const fs::path& path)
{
    std::ifstream stream(path, std::ios::binary);
    std::string text(longest_file + 1, '\0');
    stream.read(text.data(), static_cast<std::streamsize>(text.size()));
    if (!stream.is_open() || stream.bad()) {
        throw InputError(
            fmt::format("cannot read the profile {}: {}", path.string(), std::strerror(errno)));
    }
    text.resize(static_cast<std::size_t>(stream.gcount()));
    if (text.size() > longest_file) {
        throw InputError(fmt::format("{} is too long to be a profile", path.string()));
    }
    std::error_code pipes_have_no_name;
    return {path.string(), text, fs::weakly_canonical(path, pipes_have_no_name)};
}

Source find_source(std::string_view name, const fs::path& folder)
{
    for (const BuiltInProfile& built_in : built_in_profiles()) {
        if (built_in.name == name) {
            return {std::string(name), std::string(built_in.toml), {}};
        }
    }
    const bool looks_like_path = name.find_first_of("/.") != std::string_view::npos;
    std::error_code ignored;
    if (!looks_like_path && !fs::is_regular_file(folder / name, ignored)) {
        throw InputError(unknown_name("CPU", name, built_in_profile_names()));
    }
    return read_file(folder / name);
}

toml::table parse(const Source& source)
{
    try {
        return toml::parse(source.text, source.label);
    } catch (const toml::parse_error& error) {
        fail(error.source(), error.description());
    }
}

Source find_base(const toml::node& base, const Source& heir)
{
    const std::string name = as_string(base);
    try {
        return find_source(name, fs::path(heir.label).parent_path());
    } catch (const InputError& error) {
        fail(base.source(), error.what());
    }
}

/// `heirs` are the files that are waiting for this one as their base.
Profile load(const Source& source, std::vector<fs::path> heirs)
{
    const toml::table file = parse(source);
    if (const toml::node* version = file.get("version")) {
        require(as_number<u64>(*version) == format_version, *version,
                fmt::format("only version {} of the profile format is known", format_version));
    }
    as_table(file, {"version", "base", "description", "identity", "cpuid", "pmu", "features",
                    "extensions", "lbr", "registers", "events", "aliases", "parameters"});
    Profile profile;
    if (const toml::node* base = file.get("base")) {
        const Source parent = find_base(*base, source);
        heirs.push_back(source.file);
        require(parent.file.empty() || std::ranges::find(heirs, parent.file) == heirs.end(), *base,
                fmt::format("the bases form a cycle: {} inherits from itself", parent.label));
        profile = load(parent, heirs);
    }
    read_sections(file, profile);
    return profile;
}

}  // namespace

Profile load_profile(std::string_view name_or_path)
{
    Profile profile = load(find_source(name_or_path, {}), {});
    profile.name = name_or_path;
    return profile;
}

std::vector<std::string> built_in_profile_names()
{
    std::vector<std::string> names;
    for (const BuiltInProfile& profile : built_in_profiles()) {
        names.emplace_back(profile.name);
    }
    return names;
}

}  // namespace tracesim::model
