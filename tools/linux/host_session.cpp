#include "tools/linux/host_session.hpp"

#include "model/input_error.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <ctime>

namespace tracesim::tools {
namespace {

namespace fs = std::filesystem;

/// Empty if the path cannot be followed.
std::string without_links(const fs::path& path)
{
    std::error_code error;
    return fs::weakly_canonical(path, error);
}

/// The same all year, so that runs repeat, and later than any file, so that `make` works.
i64 next_new_year()
{
    const std::time_t now = std::time(nullptr);
    std::tm today{};
    ::gmtime_r(&now, &today);
    std::tm first_day{.tm_mday = 1, .tm_year = today.tm_year + 1};
    return ::timegm(&first_day);
}

std::vector<std::string> guest_environment()
{
    constexpr std::string_view path_is = "PATH=";
    std::vector<std::string> variables;
    for (char** variable = environ; *variable != nullptr; ++variable) {
        if (!std::string_view(*variable).starts_with(path_is)) {
            variables.emplace_back(*variable);
        }
    }
    // The command runs as root, who needs insmod.
    const char* const host_path = std::getenv("PATH");
    std::string path = host_path != nullptr ? host_path : "/usr/bin:/bin";
    for (const std::string folder : {":/usr/sbin", ":/sbin"}) {
        if ((':' + path + ':').find(folder + ':') == std::string::npos) {
            path += folder;
        }
    }
    variables.push_back(std::string(path_is) + path);
    return variables;
}

/// Where programs expect to write. perf keeps copies of what it profiles in ~/.debug.
std::vector<std::string> temporary_folders()
{
    std::vector<std::string> folders;
    const auto add = [&](const fs::path& path) {
        const std::string folder = without_links(path);
        if (folder.starts_with('/') && folder != "/" && folder != "/tmp" &&
            std::ranges::count(folders, folder) == 0) {
            folders.push_back(folder);
        }
    };
    add("/var/tmp");
    if (const char* folder = std::getenv("TMPDIR");
        folder != nullptr && without_links(folder).starts_with("/tmp/")) {
        add(folder);
    }
    if (const char* home = std::getenv("HOME"); home != nullptr && *home == '/') {
        add(fs::path(home) / ".debug");
    }
    return folders;
}

std::vector<sharing::Bind> kernel_binds(const KernelFiles& kernel)
{
    if (kernel.modules.empty()) {
        return {};
    }
    const std::string modules = without_links(kernel.modules);
    std::vector<sharing::Bind> binds = {
        {modules, without_links(fs::path("/lib/modules") / kernel.release)}};
    // The links to the headers lead into the cache, which the guest's /tmp may cover.
    const std::string package = without_links(kernel.image.parent_path().parent_path());
    if (modules.starts_with(package + '/') &&
        (package.starts_with("/tmp/") || package.starts_with("/var/tmp/"))) {
        binds.push_back({package, package});
    }
    return binds;
}

}  // namespace

sharing::Session host_session(std::vector<std::string> command, const KernelFiles& kernel)
{
    std::error_code error;
    const fs::path directory = fs::current_path(error);
    if (error) {
        throw model::InputError("cannot share the current directory: " + error.message());
    }
    return {.command = std::move(command),
            .environment = guest_environment(),
            .directory = directory,
            .temporary = temporary_folders(),
            .binds = kernel_binds(kernel),
            .start_time = next_new_year()};
}

}  // namespace tracesim::tools
