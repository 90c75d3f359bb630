#include "testbenches/support/command.hpp"

#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <fstream>
#include <sstream>
#include <system_error>

namespace tracesim::test {

namespace {

void check(bool succeeded, const char* what)
{
    if (!succeeded) {
        throw std::system_error(errno, std::generic_category(), what);
    }
}

std::string read_file(const std::filesystem::path& path)
{
    std::ifstream file(path, std::ios::binary);
    check(file.is_open(), path.c_str());
    std::ostringstream content;
    content << file.rdbuf();
    return content.str();
}

double seconds_in(timeval time)
{
    return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_usec) / 1e6;
}

/// A standard stream of the child. Unlike a pipe it never fills, and its timing is no input.
class Stream {
public:
    explicit Stream(std::string_view content = {})
        : descriptor_(memfd_create("stream", MFD_CLOEXEC))
    {
        check(pwrite(descriptor_, content.data(), content.size(), 0) == std::ssize(content),
              "memfd");
    }

    ~Stream() { close(descriptor_); }
    Stream(const Stream&) = delete;
    Stream& operator=(const Stream&) = delete;

    void become(int descriptor) const { dup2(descriptor_, descriptor); }
    std::string content() const
    {
        return read_file("/proc/self/fd/" + std::to_string(descriptor_));
    }

private:
    int descriptor_;
};

}  // namespace

Scratch::Scratch()
{
    std::string name = std::filesystem::temp_directory_path() / "tracesim-test-XXXXXX";
    check(mkdtemp(name.data()) != nullptr, "mkdtemp");
    path_ = name;
}

Scratch::~Scratch()
{
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
}

std::string Scratch::read(std::string_view name) const
{
    return read_file(path_ / name);
}

void Scratch::write(std::string_view name, std::string_view content) const
{
    std::ofstream file(path_ / name, std::ios::binary);
    check(static_cast<bool>(file << content << std::flush), "write");
}

Result Scratch::run(const std::vector<std::string>& arguments, std::string_view input) const
{
    std::vector<char*> pointers;
    pointers.reserve(arguments.size() + 1);
    for (const std::string& argument : arguments) {
        pointers.push_back(const_cast<char*>(argument.c_str()));
    }
    pointers.push_back(nullptr);

    const std::array<Stream, 3> streams{Stream(input), Stream(), Stream()};
    const pid_t child = fork();
    check(child >= 0, "fork");
    if (child == 0) {
        for (int descriptor = 0; descriptor < 3; ++descriptor) {
            streams[descriptor].become(descriptor);
        }
        // A test run that was started in the background has these ignored.
        for (const int signal : {SIGINT, SIGQUIT, SIGPIPE}) {
            std::signal(signal, SIG_DFL);
        }
        if (chdir(path_.c_str()) == 0 && setenv("HOME", path_.c_str(), 1) == 0 &&
            setenv("PWD", path_.c_str(), 1) == 0) {
            execvp(pointers[0], pointers.data());
        }
        _exit(127);
    }
    int status = 0;
    rusage usage{};
    check(wait4(child, &status, 0, &usage) == child, "wait4");
    return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), streams[1].content(),
            streams[2].content(), usage.ru_maxrss,
            seconds_in(usage.ru_utime) + seconds_in(usage.ru_stime)};
}

std::vector<std::string> lines_of(const std::string& text)
{
    std::vector<std::string> lines;
    std::istringstream stream(text);
    for (std::string line; std::getline(stream, line);) {
        lines.push_back(line);
    }
    return lines;
}

}  // namespace tracesim::test
