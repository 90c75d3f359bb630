#pragma once

#include "platform/sharing/disguise.hpp"

#include <set>

namespace tracesim::sharing {

using process::HostDescriptor;

class HostNode;

/// A host directory and what lies below it. This is what confines the guest: a path is resolved
/// from the top's descriptor one checked name at a time, and never through a symbolic link. The
/// guest resolves those itself, among its own mounts.
///
/// A path is "" for the top, and else like "/a/b".
class HostTree {
public:
    enum class Access : u8 { read_only, writable };

    /// Throws InputError.
    HostTree(const std::string& top, Access access, Disguise& disguise);

    /// Has the guest find a directory here, whether or not the host has one.
    void add_mount_point(const std::string& path);

    /// A descriptor that only names the file (O_PATH). Gives nothing where the guest is to see an
    /// empty directory: for a missing mount point, and for the host's /proc, /sys and their like.
    std::optional<HostDescriptor> find(const std::string& path) const;

    /// The sorted names in a directory that `find` gave, without "." and "..".
    std::set<std::string> names_in(const std::string& path,
                                   const std::optional<HostDescriptor>& directory) const;

    bool is_writable() const { return access_ == Access::writable; }
    bool leads_to_mount(const std::string& path) const { return mount_paths_.contains(path); }
    Disguise& disguise() const { return disguise_; }

    /// The nodes of a writable tree, whose paths change with renames.
    std::set<HostNode*> nodes;
    std::set<std::string> files_read;            ///< By the host's paths.
    mutable std::set<std::string> files_missed;  ///< Those that `find` looked for in vain.

private:
    HostDescriptor top_;
    Access access_;
    Disguise& disguise_;
    std::set<std::string> mount_paths_;  ///< The mount points and the directories above them.
};

/// Fails unless the name can only mean an entry of one directory.
const std::string& checked_name(const std::string& name);

std::string parent_of(const std::string& path);

}  // namespace tracesim::sharing
