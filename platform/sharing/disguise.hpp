#pragma once

#include "platform/process/files/host_descriptor.hpp"
#include "platform/sharing/node.hpp"
#include "platform/sharing/session.hpp"

#include <map>

namespace tracesim::sharing {

/// Makes the guest's view of a file from the host's, without what differs from run to run. Files
/// are numbered as they are first seen, those that change are dated by the guest's clock, and the
/// user's own belong to root, who runs the command.
class Disguise {
public:
    explicit Disguise(const Session& session);

    Attributes of(const struct stat& file);
    /// An empty directory that stands for none of the host's.
    Attributes stand_in(const std::string& path);

    /// The guest's clock has just been set.
    void start_clock();
    /// Whether the time is one of the guest's, and so in the host's future.
    bool is_guest_time(Time time) const { return time.seconds >= start_time_; }

    /// The guest has changed the file: now, or at the time that it gives.
    void changed(const struct stat& file, std::optional<Time> time = std::nullopt);
    /// The file is new, although the host may have given it the inode of a removed one.
    void created(const struct stat& file);

private:
    struct Known {
        u64 number = 0;
        Time host_time;
        Time guest_time;
    };

    Known& known(const struct stat& file);
    Time now();

    std::map<process::FileIdentity, Known> files_;
    std::map<std::string, u64> stand_ins_;
    u64 last_number_ = 0;

    uid_t user_ = ::geteuid();
    gid_t group_ = ::getegid();

    i64 start_time_;
    Time host_start_time_;
    std::function<u64()> nanoseconds_;
    std::optional<u64> clock_origin_;
    u64 elapsed_ = 0;
};

}  // namespace tracesim::sharing
