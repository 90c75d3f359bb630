#include "firmware_stubs/guest_init/broken_pipe.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdlib>
#include <ctime>
#include <string>
#include <vector>

namespace tracesim::guest_init {
namespace {

std::vector<std::string> numbers_in(const std::string& folder)
{
    std::vector<std::string> names;
    if (DIR* const stream = ::opendir(folder.c_str())) {
        while (const dirent* entry = ::readdir(stream)) {
            if (entry->d_name[0] >= '1' && entry->d_name[0] <= '9') {
                names.emplace_back(entry->d_name);
            }
        }
        ::closedir(stream);
    }
    return names;
}

/// The descriptor that a sleeping task writes to, or -1. `task` is its folder in /proc.
long written_descriptor(const std::string& task)
{
    std::array<char, 256> text{};
    const int file = ::open((task + "/syscall").c_str(), O_RDONLY | O_CLOEXEC);
    const ssize_t size = ::read(file, text.data(), text.size() - 1);
    ::close(file);
    std::array<long, 4> call{};  // Its number, and three arguments.
    char* rest = text.data();
    for (long& value : call) {
        value = std::strtol(rest, &rest, 0);
    }
    switch (size > 0 ? call[0] : -1) {
    case SYS_write:
    case SYS_writev:
    case SYS_sendfile:
        return call[1];
    case SYS_splice:
    case SYS_copy_file_range:
        return call[3];
    default:
        return -1;
    }
}

}  // namespace

void signal_waiting_writers(int session_file)
{
    // The news has woken this thread before the writer could fall asleep.
    constexpr timespec moment{0, 10'000'000};
    ::nanosleep(&moment, nullptr);

    struct stat session {};
    ::fstat(session_file, &session);
    for (const std::string& process : numbers_in("/proc")) {
        for (const std::string& thread : numbers_in("/proc/" + process + "/task")) {
            const std::string task = "/proc/" + thread;
            const long descriptor = written_descriptor(task);
            struct stat file {};
            if (descriptor >= 0 &&
                ::stat((task + "/fd/" + std::to_string(descriptor)).c_str(), &file) == 0 &&
                file.st_dev == session.st_dev) {
                ::syscall(SYS_tkill, std::strtol(thread.c_str(), nullptr, 10), SIGPIPE);
            }
        }
    }
}

}  // namespace tracesim::guest_init
