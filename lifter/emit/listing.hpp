#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "support/types.hpp"

namespace podlift::lifter {

// The lines of a function's body. It indents them, and puts their comments in columns.
class Listing {
public:
    struct Comment {
        std::string disassembly;
        std::string note;
    };

    // The code may have several lines. The comment goes on the first.
    void add(const std::string& code, const Comment& comment = {});
    void open(const std::string& code, const Comment& comment = {});
    void close(const std::string& code = "}", const Comment& comment = {});
    void add_case(const std::string& label, const Comment& comment = {});

    // It is written only if something goes there. One before a brace needs a statement of its own.
    void add_label(Address address, bool is_before_brace);

    std::string text(const std::set<Address>& used_labels) const;

private:
    struct Line {
        std::string code;
        Comment comment;
        std::optional<Address> label;
    };

    void add_line(int depth, const std::string& code, const Comment& comment);

    std::vector<Line> lines_;
    int depth_ = 1;
};

} // namespace podlift::lifter
