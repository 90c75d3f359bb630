#include "platform/process/system_calls/lock.hpp"

#include "platform/process/system_calls/table.hpp"

#include <sys/file.h>

namespace tracesim::process {
namespace {

/// Repeats a host call that says EAGAIN while somebody else holds a lock.
i64 wait_for_lock(Task& task, bool may_wait, std::function<i64()> attempt)
{
    return task.block({.attempt = std::move(attempt),
                       .deadline = may_wait ? forever : 0,
                       .on_timeout = -EAGAIN,
                       .needs_retries = true});
}

i64 sys_flock(Task& task, int number, int operation)
{
    return wait_for_lock(task, (operation & LOCK_NB) == 0, [file = task.file(number), operation] {
        return host_result(::flock(file->host(), operation | LOCK_NB));
    });
}

/// The lock as a description other than the file's own is to be given it.
struct flock detached_lock(const File& file, struct flock lock)
{
    if (lock.l_whence == SEEK_CUR) {
        const off_t position = std::max<off_t>(::lseek(file.host(), 0, SEEK_CUR), 0);
        require(!__builtin_add_overflow(lock.l_start, position, &lock.l_start), EOVERFLOW);
        lock.l_whence = SEEK_SET;
    }
    lock.l_pid = 0;
    return lock;
}

/// The guest process that holds a lock is the one to which it is no obstacle.
int find_lock_owner(const Task& asker, const File& file, const struct flock& held)
{
    for (const Task& task : asker.kernel.tasks) {
        const HostDescriptor* holder =
            task.is_alive ? task.descriptors->find_lock_holder(file) : nullptr;
        struct flock probe {
            F_WRLCK, SEEK_SET, held.l_start, held.l_len, 0
        };
        if (holder != nullptr && task.descriptors != asker.descriptors &&
            ::fcntl(holder->number(), F_OFD_GETLK, &probe) == 0 &&
            (probe.l_type == F_UNLCK || held.l_type == F_RDLCK)) {
            return task.process->pid;
        }
    }
    return held.l_pid;
}

i64 test_record_lock(Task& task, const File& file, Pointer<struct flock> request)
{
    struct flock asked = request.read();
    struct flock found = detached_lock(file, asked);
    checked(::fcntl(task.descriptors->lock_holder(file).number(), F_OFD_GETLK, &found));
    asked.l_type = F_UNLCK;
    if (found.l_type != F_UNLCK && found.l_pid == -1) {
        found.l_pid = find_lock_owner(task, file, found);
    }
    request.write(found.l_type == F_UNLCK ? asked : found);
    return 0;
}

i64 set_record_lock(Task& task, const std::shared_ptr<File>& file, struct flock lock, bool may_wait)
{
    const int forbidden_mode = lock.l_type == F_RDLCK ? O_WRONLY : O_RDONLY;
    require(lock.l_type == F_UNLCK || (file->flags() & O_ACCMODE) != forbidden_mode, EBADF);
    return wait_for_lock(task, may_wait, [&task, file, lock = detached_lock(*file, lock)] {
        const HostDescriptor& holder = task.descriptors->lock_holder(*file);
        return host_result(::fcntl(holder.number(), F_OFD_SETLK, &lock));
    });
}

}  // namespace

i64 control_lock(Task& task, const std::shared_ptr<File>& file, int command,
                 Pointer<struct flock> request)
{
    struct flock lock = request.read();
    switch (command) {
    case F_GETLK:
        return test_record_lock(task, *file, request);
    case F_OFD_GETLK:
        checked(::fcntl(file->host(), command, &lock));
        request.write(lock);
        return 0;
    case F_SETLK:
    case F_SETLKW:
        return set_record_lock(task, file, lock, command == F_SETLKW);
    default:
        return wait_for_lock(task, command == F_OFD_SETLKW, [file, lock] {
            return host_result(::fcntl(file->host(), F_OFD_SETLK, &lock));
        });
    }
}

void add_lock_calls(SystemCallTable& table)
{
    table.add(SYS_flock, sys_flock);
}

}  // namespace tracesim::process
