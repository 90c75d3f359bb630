#include "platform/sharing/file_server.hpp"

#include "platform/sharing/connection.hpp"
#include "platform/sharing/session_tree.hpp"

#include <unistd.h>

namespace tracesim::sharing {

static_assert(mount_tag == guest_init::mount_tag);

struct FileServer::State {
    explicit State(Session given)
        : session(std::move(given)), disguise(session),
          root(session.root, HostTree::Access::read_only, disguise),
          directory((session.root == "/" ? "" : session.root) + session.directory,
                    HostTree::Access::writable, disguise),
          session_tree(session, disguise)
    {
        for (const char* path : {"/dev", "/proc", "/run", "/sys", "/tmp"}) {
            root.add_mount_point(path);
        }
        for (const std::string& path : session.temporary) {
            root.add_mount_point(path);
        }
        for (const Bind& bind : session.binds) {
            root.add_mount_point(bind.target);
        }
        if (session.directory != "/") {
            root.add_mount_point(session.directory);
        }
        connections.reserve(connection_count);
        while (connections.size() < connection_count) {
            connections.emplace_back([this](std::string_view name) { return attach(name); },
                                     replies);
        }
    }

    std::unique_ptr<Node> attach(std::string_view name)
    {
        namespace tree = guest_init::tree;
        if (name == tree::session) {
            return session_tree.top();
        }
        require(name == tree::root || name == tree::directory, ENOENT);
        return std::make_unique<HostNode>(name == tree::root ? root : directory, "");
    }

    Session session;
    Disguise disguise;
    HostTree root;
    HostTree directory;
    SessionTree session_tree;
    std::vector<Reply> replies;
    std::vector<Connection> connections;
};

FileServer::FileServer(Session session) : state_(std::make_unique<State>(std::move(session))) {}

FileServer::~FileServer() = default;

std::vector<Reply> FileServer::handle(Ticket ticket, std::span<const u8> request)
{
    Connection& connection = state_->connections.at(ticket.connection);
    connection.handle(ticket, request);
    connection.retry();
    state_->session_tree.end_round();
    return std::exchange(state_->replies, {});
}

std::vector<Reply> FileServer::poll()
{
    for (Connection& connection : state_->connections) {
        connection.retry();
    }
    return std::exchange(state_->replies, {});
}

std::optional<int> FileServer::awaited_descriptor() const
{
    for (const Connection& connection : state_->connections) {
        if (const std::optional<int> descriptor = connection.awaited_descriptor()) {
            return descriptor;
        }
    }
    return std::nullopt;
}

void FileServer::send_signal(int number)
{
    state_->session_tree.send_signal(number);
}

bool FileServer::has_started() const
{
    return state_->session_tree.has_started();
}

std::optional<int> FileServer::exit_status() const
{
    return state_->session_tree.exit_status();
}

std::vector<std::string> FileServer::files_read() const
{
    std::set<std::string> files;
    for (const HostTree* const tree : {&state_->root, &state_->directory}) {
        files.insert(tree->files_read.begin(), tree->files_read.end());
        for (const std::string& path : tree->files_missed) {
            // The guest also looks for each file that it is about to make.
            if (::access(path.c_str(), F_OK) != 0) {
                files.insert(path);
            }
        }
    }
    return {files.begin(), files.end()};
}

}  // namespace tracesim::sharing
