#include "platform/sharing/host_node.hpp"

#include <fcntl.h>

#include <array>
#include <climits>

namespace tracesim::sharing {
namespace {

constexpr std::size_t longest_path = 4 * PATH_MAX;
constexpr int always_open_with = O_CLOEXEC | O_NOCTTY | O_NONBLOCK;

/// The guest makes no program that would run on the host with the user's rights.
constexpr u32 file_permissions = 0777;
constexpr u32 directory_permissions = 03777;

struct stat status_at(const HostDescriptor& directory, const std::string& name)
{
    struct stat status {};
    checked(::fstatat(directory.number(), name.c_str(), &status, AT_SYMLINK_NOFOLLOW));
    return status;
}

}  // namespace

HostNode::HostNode(HostTree& tree, std::string path) : tree_(tree), path_(std::move(path))
{
    if (tree_.is_writable()) {
        tree_.nodes.insert(this);
    }
}

HostNode::~HostNode()
{
    tree_.nodes.erase(this);
}

std::optional<HostDescriptor> HostNode::find() const
{
    if (opened_) {
        return opened_->duplicate();
    }
    return removed_ ? removed_->duplicate() : tree_.find(path_);
}

HostDescriptor HostNode::to_change() const
{
    require(tree_.is_writable(), EROFS);
    std::optional<HostDescriptor> file = find();
    require(file.has_value(), EROFS);
    return std::move(*file);
}

std::string HostNode::path_of(const std::string& name) const
{
    require(!removed_, ENOENT);
    require(path_.size() < longest_path, ENAMETOOLONG);
    return path_ + '/' + checked_name(name);
}

std::string HostNode::own_name() const
{
    require(!removed_, ENOENT);
    require(!path_.empty(), EBUSY);
    return path_.substr(path_.rfind('/') + 1);
}

std::unique_ptr<Node> HostNode::clone() const
{
    auto copy = std::make_unique<HostNode>(tree_, path_);
    copy->removed_ = removed_;
    return copy;
}

std::unique_ptr<Node> HostNode::walk(const std::string& name) const
{
    return std::make_unique<HostNode>(tree_, name == ".." ? parent_of(path_) : path_of(name));
}

Attributes HostNode::attributes()
{
    const std::optional<HostDescriptor> file = find();
    if (!file) {
        return tree_.disguise().stand_in(path_);
    }
    struct stat status = file->status();
    // An earlier run has changed these directories' times, and other programs change /tmp's.
    if (path_.empty() || tree_.leads_to_mount(path_)) {
        status.st_mtim = {};
    }
    return tree_.disguise().of(status);
}

void HostNode::open(u32 flags)
{
    const int access = static_cast<int>(flags) & (O_ACCMODE | O_TRUNC);
    const std::optional<HostDescriptor> file = access == O_RDONLY ? find() : to_change();
    if (!file) {
        return;
    }
    // The kind is checked on the descriptor that is then reopened, so that it cannot change.
    const mode_t mode = file->status().st_mode;
    require(!S_ISLNK(mode), ELOOP);
    require(S_ISREG(mode) || S_ISDIR(mode), EACCES);
    opened_ = HostDescriptor(::open(file->link().c_str(), access | always_open_with));
    if ((access & O_TRUNC) != 0) {
        tree_.disguise().changed(opened_->status());
    } else if (access == O_RDONLY && !removed_) {
        process::succeeds([&] { tree_.files_read.insert(opened_->name()); });
    }
}

std::vector<Entry> HostNode::list()
{
    std::vector<Entry> entries = {{".", attributes()}, {"..", walk("..")->attributes()}};
    for (const std::string& name : tree_.names_in(path_, find())) {
        // An entry may have gone since, or be hidden.
        process::succeeds([&] { entries.push_back({name, walk(name)->attributes()}); });
    }
    return entries;
}

std::optional<std::string> HostNode::read(u64 offset, u32 count)
{
    require(opened_.has_value(), EBADF);
    std::string data(count, '\0');
    data.resize(
        checked(::pread(opened_->number(), data.data(), count, static_cast<off_t>(offset))));
    return data;
}

std::optional<u32> HostNode::write(u64 offset, std::string_view data)
{
    require(opened_.has_value(), EBADF);
    const ssize_t written =
        checked(::pwrite(opened_->number(), data.data(), data.size(), static_cast<off_t>(offset)));
    tree_.disguise().changed(opened_->status());
    return static_cast<u32>(written);
}

std::string HostNode::link_text() const
{
    const std::optional<HostDescriptor> file = find();
    require(file && S_ISLNK(file->status().st_mode), EINVAL);
    process::succeeds([&] { tree_.files_read.insert(file->name()); });
    return process::read_link(file->number(), "");
}

void HostNode::set_mode(u32 mode)
{
    const HostDescriptor file = to_change();
    const mode_t kind = file.status().st_mode;
    require(!S_ISLNK(kind) && !S_ISCHR(kind) && !S_ISBLK(kind), EPERM);
    checked(::chmod(file.link().c_str(),
                    mode & (S_ISDIR(kind) ? directory_permissions : file_permissions)));
}

void HostNode::set_size(u64 size)
{
    const HostDescriptor file = to_change();
    require(S_ISREG(file.status().st_mode), EINVAL);
    // A file that is open for writing can be cut whatever its mode.
    if (::ftruncate(file.number(), static_cast<off_t>(size)) != 0) {
        checked(::truncate(file.link().c_str(), static_cast<off_t>(size)));
    }
    tree_.disguise().changed(file.status());
}

void HostNode::set_time(std::optional<Time> time)
{
    const HostDescriptor file = to_change();
    std::array<timespec, 2> times = {{{0, UTIME_NOW}, {0, UTIME_NOW}}};
    if (time && !tree_.disguise().is_guest_time(*time)) {
        times.fill({time->seconds, time->nanoseconds});
    }
    if (!S_ISLNK(file.status().st_mode)) {
        checked(::utimensat(AT_FDCWD, file.link().c_str(), times.data(), 0));
    }
    tree_.disguise().changed(file.status(), time);
}

void HostNode::note_created(const HostDescriptor& directory, const std::string& name)
{
    tree_.disguise().created(status_at(directory, name));
    tree_.disguise().changed(directory.status());
}

std::unique_ptr<Node> HostNode::create(const std::string& name, u32 flags, u32 mode)
{
    auto file = std::make_unique<HostNode>(tree_, path_of(name));
    const HostDescriptor directory = to_change();
    // With O_EXCL the host follows no link, and opens nothing that was there.
    const int access = (static_cast<int>(flags) & O_ACCMODE) | O_CREAT | O_EXCL | always_open_with;
    const int number = ::openat(directory.number(), name.c_str(), access, mode & file_permissions);
    if (number < 0 && errno == EEXIST && (flags & O_EXCL) == 0) {
        file->open(flags);
    } else {
        file->opened_ = HostDescriptor(number);
        note_created(directory, name);
    }
    return file;
}

void HostNode::make_directory(const std::string& name, u32 mode)
{
    const HostDescriptor directory = to_change();
    checked(
        ::mkdirat(directory.number(), checked_name(name).c_str(), mode & directory_permissions));
    note_created(directory, name);
}

void HostNode::make_special(const std::string& name, u32 mode)
{
    const HostDescriptor directory = to_change();
    require(S_ISREG(mode) || S_ISFIFO(mode) || S_ISSOCK(mode), EPERM);
    checked(::mknodat(directory.number(), checked_name(name).c_str(),
                      mode & (S_IFMT | file_permissions), 0));
    note_created(directory, name);
}

void HostNode::make_symbolic_link(const std::string& name, const std::string& text)
{
    const HostDescriptor directory = to_change();
    checked(::symlinkat(text.c_str(), directory.number(), checked_name(name).c_str()));
    note_created(directory, name);
}

void HostNode::make_link(const std::string& name, const HostNode& file)
{
    const HostDescriptor directory = to_change();
    require(&file.tree_ == &tree_, EXDEV);
    const std::string old_name = file.own_name();
    const HostDescriptor old_directory = HostNode(tree_, parent_of(file.path_)).to_change();
    checked(::linkat(old_directory.number(), old_name.c_str(), directory.number(),
                     checked_name(name).c_str(), 0));
    tree_.disguise().changed(directory.status());
}

/// Does what takes `path` from its file, and leaves that file to the fids that are at it.
template <class Action>
void HostNode::removing(const std::string& path, Action action)
{
    std::optional<HostDescriptor> file;
    process::succeeds([&] { file = tree_.find(path); });
    action();
    if (!file) {
        return;
    }
    const auto kept = std::make_shared<HostDescriptor>(std::move(*file));
    for (HostNode* node : tree_.nodes) {
        if (!node->removed_ && node->path_ == path) {
            node->removed_ = kept;
        }
    }
}

void HostNode::remove(const std::string& name, bool is_directory)
{
    const HostDescriptor directory = to_change();
    removing(path_of(name), [&] {
        checked(::unlinkat(directory.number(), name.c_str(), is_directory ? AT_REMOVEDIR : 0));
    });
    tree_.disguise().changed(directory.status());
}

void HostNode::rename(const std::string& name, HostNode& new_directory, const std::string& new_name)
{
    const HostDescriptor from = to_change();
    const HostDescriptor to = new_directory.to_change();
    const std::string old_path = path_of(name);
    const std::string new_path = new_directory.path_of(new_name);
    if (old_path == new_path) {
        return;
    }
    removing(new_path, [&] {
        checked(::renameat(from.number(), name.c_str(), to.number(), new_name.c_str()));
    });
    for (HostNode* node : tree_.nodes) {
        if (node->path_ == old_path || node->path_.starts_with(old_path + '/')) {
            node->path_.replace(0, old_path.size(), new_path);
        }
    }
    tree_.disguise().changed(from.status());
    tree_.disguise().changed(to.status());
}

void HostNode::remove_self()
{
    HostNode(tree_, parent_of(path_)).remove(own_name(), S_ISDIR(attributes().mode));
}

void HostNode::rename_self(HostNode& new_directory, const std::string& new_name)
{
    HostNode(tree_, parent_of(path_)).rename(own_name(), new_directory, new_name);
}

}  // namespace tracesim::sharing
