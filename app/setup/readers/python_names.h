#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "app/setup/readers/scan.h"

namespace headcheck::pasted {

/// The values of a Python source's names. A name has one where a plain assignment surely ran last; one that a branch,
/// a loop, a parameter or a method call may have changed is a placeholder.
class PythonSource {
public:
    PythonSource(Scan& scan, Span block);

    Node expressionAt(std::size_t offset, int depth = 0);
    /// The same, with what later statements add to the name that it is assigned to.
    Node finalValueAt(std::size_t offset);
    Variables environmentBefore(std::size_t offset);
    /// What the `env=` of the next call of subprocess adds.
    Variables environmentOfChild(std::size_t offset);

private:
    struct Statement {
        std::size_t begin = 0;
        std::size_t end = 0;
        std::size_t indent = 0;
        std::optional<std::size_t> parent;  ///< The statement whose body it is in.
        bool defines = false;               ///< A function or a class.
    };

    struct Binding {
        enum class Kind { Value, Default, Entry, Addition, Unknown };
        Kind kind = Kind::Unknown;
        std::size_t statement = 0;
        std::size_t value = 0;  ///< Where its expression starts.
        Span key;               ///< Of an entry.
    };

    void splitIntoStatements();
    void noteBindings(std::size_t index);
    /// A dict or a list may be changed by a function of the source that it is passed to.
    void notePassing(std::size_t index);
    std::size_t statementAt(std::size_t offset) const;
    /// The bodies around `binding` that `use` is not in: whether there are any, and whether one is a function's.
    std::pair<bool, bool> leftBehind(std::size_t binding, std::size_t use) const;
    std::optional<Node> valueOf(const std::string& name, std::size_t offset, int depth);
    Node unknown(const std::string& name, std::size_t statement) const;
    void apply(const Binding& binding, bool sure, const std::string& name, Node& value, int depth);

    Scan& scan_;
    Span block_;
    std::vector<Statement> statements_;
    std::map<std::string, std::vector<Binding>> bindings_;
    std::set<std::string> globals_;
    std::map<std::string, std::vector<std::string>, std::less<>> parameters_;  ///< Of each function.
};

}  // namespace headcheck::pasted
