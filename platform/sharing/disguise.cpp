#include "platform/sharing/disguise.hpp"

#include <algorithm>
#include <ctime>

namespace tracesim::sharing {
namespace {

constexpr u64 second = 1'000'000'000;
constexpr u32 cacheable = 1;

}  // namespace

Disguise::Disguise(const Session& session)
    : start_time_(session.start_time), nanoseconds_(session.nanoseconds)
{
    timespec time{};
    ::clock_gettime(CLOCK_REALTIME, &time);
    host_start_time_ = Time::of(time);
}

Attributes Disguise::of(const struct stat& file)
{
    Known& facts = known(file);
    const Time host_time = Time::of(file.st_mtim);
    if (host_time != facts.host_time) {
        // A source that the user edits meanwhile must be newer than what the guest made of it.
        facts.host_time = host_time;
        facts.guest_time = host_time > host_start_time_ ? now() : host_time;
    }
    const bool is_directory = S_ISDIR(file.st_mode);
    return {.number = facts.number,
            .mode = file.st_mode,
            .size = is_directory ? block_bytes : static_cast<u64>(file.st_size),
            .time = facts.guest_time,
            .links = is_directory ? 1 : file.st_nlink,
            .user = file.st_uid == user_ ? 0 : file.st_uid,
            .group = file.st_gid == group_ ? 0 : file.st_gid,
            .version = cacheable};
}

Attributes Disguise::stand_in(const std::string& path)
{
    u64& number = stand_ins_[path];
    if (number == 0) {
        number = ++last_number_;
    }
    return {.number = number,
            .mode = S_IFDIR | 0755,
            .size = block_bytes,
            .time = {start_time_},
            .version = cacheable};
}

void Disguise::start_clock()
{
    if (nanoseconds_ && !clock_origin_) {
        clock_origin_ = nanoseconds_();
    }
}

void Disguise::changed(const struct stat& file, std::optional<Time> time)
{
    Known& facts = known(file);
    facts.host_time = Time::of(file.st_mtim);
    facts.guest_time = time ? *time : now();
}

void Disguise::created(const struct stat& file)
{
    files_.erase(process::FileIdentity::of(file));
    changed(file);
}

Disguise::Known& Disguise::known(const struct stat& file)
{
    Known& facts = files_[process::FileIdentity::of(file)];
    if (facts.number == 0) {
        facts.number = ++last_number_;
    }
    return facts;
}

Time Disguise::now()
{
    elapsed_ = std::max(elapsed_ + 1, clock_origin_ ? nanoseconds_() - *clock_origin_ : 0);
    return {start_time_ + static_cast<i64>(elapsed_ / second), static_cast<i64>(elapsed_ % second)};
}

}  // namespace tracesim::sharing
