#include "tools/sweep/store.hpp"

#include "model/input_error.hpp"
#include "tools/digest.hpp"
#include "tools/output_file.hpp"
#include "tools/valid_utf8.hpp"

#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>
#include <fmt/core.h>

#include <fstream>

namespace tracesim::tools::sweep {

namespace fs = std::filesystem;
namespace json = boost::json;

namespace {

constexpr int result_version = 1;

/// What is there changes by itself, or is decided by the simulation.
bool is_host_state(std::string_view path)
{
    return path.starts_with("/proc/") || path.starts_with("/sys/");
}

/// The rows of the exact profiles are most of a summary, and no measure needs them.
void drop_rows(json::value& value)
{
    if (json::object* const object = value.if_object()) {
        object->erase("rows");
        for (auto& member : *object) {
            drop_rows(member.value());
        }
    } else if (json::array* const array = value.if_array()) {
        std::ranges::for_each(*array, drop_rows);
    }
}

/// A summary has a path that is not UTF-8 as the list of its bytes.
std::string path_from(const json::value& name)
{
    if (name.is_string()) {
        return name.as_string().c_str();
    }
    std::string path;
    for (const json::value& byte : name.as_array()) {
        path += static_cast<char>(byte.as_int64());
    }
    return path;
}

bool holds(const json::object& object, std::string_view key, json::kind kind)
{
    return object.contains(key) && object.at(key).kind() == kind;
}

}  // namespace

Store::Store(const fs::path& folder) : folder_(folder / "points"), simulator_(simulator_build()) {}

FileLock Store::open_for_writing(const fs::path& shown) const
{
    make_folder(folder_);
    return FileLock(folder_ / "lock", "another sweep into " + shown.string());
}

fs::path Store::file_of(const Job& job) const
{
    return folder_ / (job.key() + ".json");
}

// A file that a crash of the machine has spoilt is as good as none.
std::optional<json::object> Store::read(const Job& job) const
{
    std::ifstream stream(file_of(job));
    json::error_code error;
    const json::value value = json::parse(stream, error, {}, {.allow_invalid_utf8 = true});
    const json::object* const kept = value.if_object();
    using enum json::kind;
    if (kept == nullptr || !holds(*kept, "status", string) || !holds(*kept, "message", string) ||
        !holds(*kept, "simulator", string) || !holds(*kept, "inputs", object) ||
        !holds(*kept, "summary", object)) {
        return std::nullopt;
    }
    return *kept;
}

bool Store::is_current(const Job& job)
{
    const std::optional<json::object> kept = read(job);
    return kept && kept->at("status").as_string() == Result::ok &&
           kept->at("simulator").as_string() == simulator_ &&
           std::ranges::all_of(kept->at("inputs").as_object(), [&](const auto& input) {
               return input.value() == json::string(digests_.of(input.key()));
           });
}

void Store::forget(const Job& job) const
{
    std::error_code error;
    if (fs::remove(file_of(job), error); error) {
        throw model::InputError(
            fmt::format("cannot remove {}: {}", file_of(job).string(), error.message()));
    }
}

bool Store::has(const Job& job) const
{
    std::error_code ignored;
    return fs::exists(file_of(job), ignored);
}

void Store::keep(const Job& job, Result result, std::int64_t start)
{
    json::object inputs;
    const auto depend_on = [&](const std::string& name) {
        const std::string path = fs::path(job.folder) / name;
        if (!is_host_state(path)) {
            inputs[path] = digests_.as_of(path, start);
        }
    };
    std::ranges::for_each(libraries_, depend_on);
    std::ranges::for_each(job.inputs, depend_on);
    if (holds(result.summary, "files_read", json::kind::array)) {
        for (const json::value& name : result.summary.at("files_read").as_array()) {
            depend_on(path_from(name));
        }
        result.summary.erase("files_read");
    }
    json::value summary = std::move(result.summary);
    drop_rows(summary);
    write_file(file_of(job),
               json::serialize(json::object{{"version", result_version},
                                            {"command", valid_utf8(job.command_line())},
                                            {"simulator", simulator_},
                                            {"inputs", inputs},
                                            {"status", result.status},
                                            {"message", valid_utf8(result.message)},
                                            {"summary", summary}}) +
                   '\n');
}

Result Store::result_of(const Job& job) const
{
    const std::optional<json::object> kept = read(job);
    if (!kept) {
        return {std::string(Result::failed), "its job ended without a result"};
    }
    if (kept->at("simulator").as_string() != simulator_) {
        return {std::string(Result::failed), "another build of tracesim ran it"};
    }
    return {kept->at("status").as_string().c_str(), kept->at("message").as_string().c_str(),
            kept->at("summary").as_object()};
}

}  // namespace tracesim::tools::sweep
