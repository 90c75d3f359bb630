#include "firmware_stubs/guest_init/mounts.hpp"

#include "firmware_stubs/guest_init/system.hpp"

#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

namespace tracesim::guest_init {
namespace {

constexpr const char* host_root =
    "/host";  // Nothing covers any of it, so binds are made from here.
constexpr const char* new_root = "/guest";

struct FileSystem {
    const char* path;
    const char* type;
};

constexpr std::array<FileSystem, 5> needed = {{{"/dev", "devtmpfs"},
                                               {"/proc", "proc"},
                                               {"/sys", "sysfs"},
                                               {"/run", "tmpfs"},
                                               {"/tmp", "tmpfs"}}};
constexpr std::array<FileSystem, 4> optional = {{{"/dev/pts", "devpts"},
                                                 {"/dev/shm", "tmpfs"},
                                                 {"/sys/kernel/debug", "debugfs"},
                                                 {"/sys/kernel/tracing", "tracefs"}}};

int mount_new(const FileSystem& system)
{
    ::mkdir(system.path, 0755);
    return ::mount(system.type, system.path, system.type, 0, nullptr);
}

void link_standard_streams()
{
    must(::symlink("/proc/self/fd", "/dev/fd"), "make /dev/fd");
    must(::symlink("fd/0", "/dev/stdin"), "make /dev/stdin");
    must(::symlink("fd/1", "/dev/stdout"), "make /dev/stdout");
    must(::symlink("fd/2", "/dev/stderr"), "make /dev/stderr");
}

/// The server supplies every mount point, but not where a tmpfs covers it.
std::string mount_point(const std::string& path)
{
    std::string full = new_root + path;
    if (::access(full.c_str(), F_OK) != 0) {
        for (std::size_t end = 0; end != std::string::npos;) {
            end = full.find('/', end + 1);
            ::mkdir(full.substr(0, end).c_str(), 0755);
        }
    }
    return full;
}

}  // namespace

void mount_own_file_systems()
{
    for (const FileSystem& system : needed) {
        must(mount_new(system), std::string("mount a ") + system.type);
    }
    for (const FileSystem& system : optional) {
        mount_new(system);
    }
    link_standard_streams();
    ::mkdir(host_root, 0755);
    ::mkdir(new_root, 0755);
}

void enter_host(const Description& description)
{
    // The directory is written through, so that a panic loses nothing and the host's edits show.
    const auto mount_directory = [](const std::string& target) {
        mount_tree(tree::directory, target, 0, "mmap");
    };
    const bool is_all_writable = description.directory == "/";
    mount_tree(tree::root, host_root, MS_RDONLY, "loose");
    if (is_all_writable) {
        mount_directory(new_root);
    } else {
        must(::mount(host_root, new_root, nullptr, MS_BIND, nullptr), "bind the host's root");
    }
    for (const FileSystem& system : needed) {
        const std::string path = system.path;
        must(::mount(system.path, (new_root + path).c_str(), nullptr, MS_MOVE, nullptr),
             "mount " + path);
    }

    // The command may well do without these, and nothing is made for them on the host.
    const auto place = [&](const std::string& path) {
        return is_all_writable ? new_root + path : mount_point(path);
    };
    for (const std::string& folder : description.temporary) {
        ::mount("tmpfs", place(folder).c_str(), "tmpfs", 0, nullptr);
    }
    for (const auto& [source, target] : description.binds) {
        ::mount((host_root + source).c_str(), place(target).c_str(), nullptr, MS_BIND, nullptr);
    }
    if (!is_all_writable) {
        mount_directory(mount_point(description.directory));
    }

    must(::chdir(new_root), "enter the host's root");
    must(::mount(".", "/", nullptr, MS_MOVE, nullptr), "move the host's root");
    must(::chroot("."), "change its root");
    must(::chdir(description.directory.c_str()), "enter " + description.directory);
}

}  // namespace tracesim::guest_init
