#include "engine/support/json_stream.h"

#include <fmt/format.h>

#include <vector>

#include "engine/support/error.h"

namespace headcheck {
namespace {

class TakingBuilder final : public Json::json_sax_t {
public:
    TakingBuilder(std::string_view source, const JsonTaker& take) : source_(source), take_(take) {}

    Json result() { return std::move(result_); }

    bool null() override { return addLeaf(nullptr); }
    bool boolean(bool value) override { return addLeaf(value); }
    bool number_integer(number_integer_t value) override { return addLeaf(value); }
    bool number_unsigned(number_unsigned_t value) override { return addLeaf(value); }
    bool number_float(number_float_t value, const string_t& /*text*/) override { return addLeaf(value); }
    bool string(string_t& value) override { return addLeaf(std::move(value)); }
    bool binary(binary_t& /*value*/) override { return addLeaf(nullptr); }
    bool start_object(std::size_t /*count*/) override { return open(Json::object()); }
    bool start_array(std::size_t /*count*/) override { return open(Json::array()); }
    bool end_object() override { return close(); }
    bool end_array() override { return close(); }

    bool key(string_t& name) override {
        path_.back() = name;
        return true;
    }

    bool parse_error(std::size_t position, const std::string& /*token*/, const Json::exception& /*error*/) override {
        throw InputError(fmt::format("{} is not valid JSON at byte {}", source_, position));
    }

private:
    struct Container {
        Json value;
        int keptBefore;
    };

    bool addLeaf(Json value) { return add(std::move(value), kept_); }

    bool open(Json container) {
        if (open_.size() >= kMaxNesting) {
            throw InputError(fmt::format("{} nests deeper than the limit of {} levels", source_, kMaxNesting));
        }
        open_.push_back({std::move(container), kept_});
        path_.emplace_back();
        return true;
    }

    bool close() {
        Container finished = std::move(open_.back());
        open_.pop_back();
        path_.pop_back();
        return add(std::move(finished.value), finished.keptBefore);
    }

    bool add(Json value, int keptBefore) {
        if (open_.empty()) {
            result_ = std::move(value);
        } else if (take_(path_, value)) {
            kept_ = keptBefore;
        } else if (++kept_ > kMaxKeptJsonValues) {
            throw InputError(fmt::format("{} has more than the limit of {} values", source_, kMaxKeptJsonValues));
        } else if (Json& parent = open_.back().value; parent.is_array()) {
            parent.push_back(std::move(value));
        } else {
            // Appending skips the search for the key, which would make a large object quadratic.
            parent.get_ref<Json::object_t&>().emplace_back(path_.back(), std::move(value));
        }
        return true;
    }

    std::string_view source_;
    const JsonTaker& take_;
    std::vector<Container> open_;
    std::vector<std::string> path_;
    Json result_;
    int kept_ = 0;
};

}  // namespace

Json parseJsonTaking(std::string_view text, std::string_view source, const JsonTaker& take) {
    TakingBuilder builder(source, take);
    Json::sax_parse(text, &builder);
    return builder.result();
}

}  // namespace headcheck
