#include "firmware_stubs/guest_init/streams.hpp"

#include "firmware_stubs/guest_init/system.hpp"

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <termios.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdlib>

namespace tracesim::guest_init {
namespace {

std::array<int, 2> make_pipe()
{
    std::array<int, 2> ends{};
    must(::pipe2(ends.data(), O_CLOEXEC), "make a pipe");
    return ends;
}

template <void (Streams::*job)() const>
void start_thread(Streams* streams)
{
    const auto run = [](void* self) -> void* {
        (static_cast<Streams*>(self)->*job)();
        return nullptr;
    };
    pthread_t thread{};
    errno = ::pthread_create(&thread, nullptr, run, streams);
    must(-errno, "start a thread");
}

}  // namespace

Streams::Streams(const Description& description)
    : host_input_(open_session_file(file::input, O_RDONLY))
{
    const std::array<int, 3> host = {host_input_, open_session_file(file::output, O_WRONLY),
                                     host_error()};
    for (const int stream : {STDOUT_FILENO, STDERR_FILENO, STDIN_FILENO}) {
        int& end = command_ends_[stream];
        switch (description.streams[stream]) {
        case Stream::null:
            end = must(::open("/dev/null", O_RDWR | O_CLOEXEC), "open /dev/null");
            break;
        case Stream::as_output:
            end = command_ends_[STDOUT_FILENO];
            break;
        case Stream::terminal:
            end = terminal_ < 0 ? open_terminal(description, host[stream]) : command_terminal_;
            if (stream == STDIN_FILENO) {
                input_ = terminal_;
            }
            break;
        case Stream::pipe:
            if (stream == STDIN_FILENO) {
                const auto [reader, writer] = make_pipe();
                end = reader;
                input_ = writer;
            } else {
                end = open_output_pipe(host[stream]);
            }
            break;
        }
    }
    host_events_ = open_session_file(file::events, O_RDONLY);
}

int Streams::open_terminal(const Description& description, int host)
{
    constexpr int access = O_RDWR | O_NOCTTY | O_CLOEXEC;
    terminal_ = must(::open("/dev/ptmx", access), "make a terminal");
    must(::unlockpt(terminal_), "unlock a terminal");
    command_terminal_ = must(::ioctl(terminal_, TIOCGPTPEER, access), "open a terminal");
    ::ioctl(terminal_, TIOCSWINSZ, &description.window);
    termios modes{};
    ::tcgetattr(command_terminal_, &modes);
    modes.c_iflag |= IUTF8;
    if (description.streams[STDIN_FILENO] != Stream::terminal) {
        modes.c_oflag &= ~OPOST;  // The host's terminal is not raw, and does this itself.
    }
    ::tcsetattr(command_terminal_, TCSANOW, &modes);
    outputs_.push_back({terminal_, host});
    return command_terminal_;
}

int Streams::open_output_pipe(int host)
{
    const auto [reader, writer] = make_pipe();
    outputs_.push_back({reader, host});
    return writer;
}

void Streams::adopt() const
{
    ::setsid();
    if (input_ >= 0 && input_ == terminal_) {
        ::ioctl(command_terminal_, TIOCSCTTY, 0);
    }
    for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
        ::dup2(command_ends_[stream], stream);
    }
}

// Init keeps the command's ends open, so no output ever reaches its end: the command's exit counts.
void Streams::serve(pid_t command)
{
    command_ = command;
    if (input_ >= 0) {
        start_thread<&Streams::pass_input>(this);
    }
    start_thread<&Streams::pass_events>(this);
}

void Streams::pass_input() const
{
    static struct {
        Frame header;
        std::array<char, 16384 - sizeof(Frame)> data;
    } frame;
    while (::pread(host_input_, &frame, sizeof frame, 0) == sizeof frame &&
           frame.header.value > 0 && write_all(input_, {frame.data.data(), frame.header.value})) {
    }
    if (input_ == terminal_) {
        ::kill(-command_, SIGHUP);
    } else {
        ::close(input_);
    }
}

void Streams::pass_events() const
{
    std::array<Frame, 2> frame{};  // With room for the least padding.
    while (::pread(host_events_, frame.data(), sizeof frame, 0) == sizeof frame) {
        const auto [kind, value] = frame[0];
        if (kind == Frame::Kind::window) {
            const winsize window{static_cast<unsigned short>(value >> 16),
                                 static_cast<unsigned short>(value), 0, 0};
            ::ioctl(terminal_, TIOCSWINSZ, &window);
        } else if (::kill(-command_, static_cast<int>(value)) != 0) {
            ::kill(command_, static_cast<int>(value));  // It has no group of its own yet.
        }
    }
}

bool Streams::copy(Output& output)
{
    static std::array<char, 65536> buffer;
    const ssize_t size = ::read(output.from, buffer.data(), buffer.size());
    if (size <= 0) {
        return false;
    }
    if (write_all(output.to, {buffer.data(), static_cast<std::size_t>(size)})) {
        return true;
    }
    if (errno != EPIPE) {
        complain(host_error(), "cannot write the command's output");
        has_lost_output_ = true;
    }
    // The command's next write fails as it would have on the host.
    ::close(output.from);
    output.from = -1;
    return false;
}

void Streams::copy_output_until(int descriptor)
{
    std::vector<pollfd> waits(outputs_.size() + 1, {descriptor, POLLIN, 0});
    while (waits.back().revents == 0) {
        for (std::size_t index = 0; index < outputs_.size(); ++index) {
            waits[index].fd = outputs_[index].from;
        }
        ::poll(waits.data(), waits.size(), -1);
        for (std::size_t index = 0; index < outputs_.size(); ++index) {
            if (waits[index].revents != 0) {
                copy(outputs_[index]);
            }
        }
    }
}

bool Streams::drain()
{
    for (Output& output : outputs_) {
        ::fcntl(output.from, F_SETFL, O_NONBLOCK);
        while (copy(output)) {
        }
    }
    return !has_lost_output_;
}

}  // namespace tracesim::guest_init
