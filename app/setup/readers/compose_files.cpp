#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "app/setup/readers/manifests.h"
#include "engine/support/text.h"

// Joins the parts of a compose service that lie apart: what it extends, and the files that override it.

namespace headcheck::pasted {
namespace {

class ComposeFiles {
public:
    ComposeFiles(const std::vector<YamlDocument>& documents, Scan& scan) : scan_(scan) {
        for (const YamlDocument& document : documents) {
            if ((*document.root)["services"].kind == Node::Kind::Map) {
                files_.push_back({document.root, document.run,
                                  std::filesystem::path(scan.page.nameOf(scan.page.placeOf(document.run.begin)))
                                      .lexically_normal()});
            }
        }
    }

    std::vector<ComposeService> services() {
        std::vector<ComposeService> all;
        for (const File& file : files_) {
            const Node& services = (*file.root)["services"];
            for (std::size_t index = 0; index < services.keys.size(); ++index) {
                const std::string& name = services.keys[index].text();
                scan_.budget.spend(files_.size() * files_.size() * services.keys.size(), services.span.begin);
                if (services.items[index].kind != Node::Kind::Map ||
                    std::ranges::any_of(files_, [&](const File& base) { return overrides(file, base, name); })) {
                    continue;
                }
                ComposeService service{.name = name};
                add(service, file);
                for (const File& other : files_) {
                    if (overrides(other, file, name)) {
                        add(service, other);
                    }
                }
                all.push_back(std::move(service));
            }
        }
        return all;
    }

private:
    struct File {
        const Node* root;
        Span run;
        std::filesystem::path path;

        const Node& service(const std::string& name) const { return (*root)["services"][name]; }
        /// Whether it only changes another file's service. One that could run by itself is a launch of its own.
        bool amends(const std::string& name) const {
            const Node& own = service(name);
            return own && (containsText(path.filename().string(), "override") ||
                           !(own["image"] || own["build"] || own["extends"]));
        }
        bool defines(const std::string& name) const { return service(name) && !amends(name); }
    };

    /// A file beside the one that amends comes before one elsewhere. What a service extends does not override it.
    bool overrides(const File& upper, const File& base, const std::string& name) const {
        const auto isBeside = [&](const File& file) {
            return file.defines(name) && file.path.parent_path() == upper.path.parent_path();
        };
        const auto extendsUpper = [&](const File& file) {
            return file.service(name)["extends"] && extendedFile(file, file.service(name)["extends"]) == &upper;
        };
        return upper.amends(name) && base.defines(name) && (isBeside(base) || std::ranges::none_of(files_, isBeside)) &&
               std::ranges::none_of(files_, extendsUpper);
    }

    static const std::string& extendedName(const Node& extends) {
        return extends["service"] ? extends["service"].text() : extends.text();
    }

    /// By its path, or by its name, or else the pasted text that has the service.
    const File* extendedFile(const File& from, const Node& extends) const {
        const std::filesystem::path named = (from.path.parent_path() / extends["file"].text()).lexically_normal();
        if (!extends["file"] || named == from.path) {
            return &from;
        }
        const File* best = nullptr;
        int bestMatch = 0;
        for (const File& file : files_) {
            const bool pasted = !file.path.has_extension() || file.path == from.path;
            const int match = file.path == named ? 3 : file.path.filename() == named.filename() ? 2 : pasted ? 1 : 0;
            if (&file != &from && file.service(extendedName(extends)) && match > bestMatch) {
                best = &file;
                bestMatch = match;
            }
        }
        return best;
    }

    void add(ComposeService& service, const File& file) {
        service.files.push_back(file.root);
        service.runs.push_back(file.run);
        std::vector<const Node*> chain{&file.service(service.name)};
        for (const File* from = &file; (*chain.back())["extends"];) {
            const Node& extends = (*chain.back())["extends"];
            from = extendedFile(*from, extends);
            if (from == nullptr || !from->service(extendedName(extends))) {
                service.lacking = &extends;
                break;
            }
            const Node* base = &from->service(extendedName(extends));
            if (std::ranges::count(chain, base) > 0) {
                throw Budget::Exceeded{extends.span.begin, fmt::format("the service {} extends itself", service.name)};
            }
            Budget::checkNesting(static_cast<int>(chain.size()), extends.span.begin);
            chain.push_back(base);
            scan_.claim(from->run);
        }
        service.layers.insert(service.layers.end(), chain.rbegin(), chain.rend());
    }

    Scan& scan_;
    std::vector<File> files_;
};

}  // namespace

std::vector<ComposeService> composeServicesIn(const std::vector<YamlDocument>& documents, Scan& scan) {
    return ComposeFiles(documents, scan).services();
}

std::string lackOf(const ComposeService& service) {
    const Node& extends = *service.lacking;
    const std::string& base = extends["service"] ? extends["service"].text() : extends.text();
    return extends["file"]
               ? fmt::format("the service {} extends {} of {}, which is not among the texts: add that file",
                             service.name, base, extends["file"].text())
               : fmt::format("the service {} extends {}, which this file does not have", service.name, base);
}

}  // namespace headcheck::pasted
