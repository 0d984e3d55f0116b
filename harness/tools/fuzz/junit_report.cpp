#include "harness/tools/fuzz/junit_report.hpp"

#include <fmt/format.h>
#include <boost/property_tree/xml_parser.hpp>

#include <algorithm>
#include <map>
#include <sstream>

#include "harness/report/json.hpp"
#include "support/files.hpp"

namespace podlift::harness {
namespace {

using boost::property_tree::ptree;

// XML has no way to write control characters or broken UTF-8. JSON's writer mends the latter.
std::string printable(std::string text) {
    std::ranges::replace_if(text, [](unsigned char c) { return c < ' ' && c != '\n' && c != '\t'; }, '?');
    return Json::parse(Json(text).dump(-1, ' ', false, Json::error_handler_t::replace));
}

} // namespace

void write_junit(const std::filesystem::path& path, const std::string& suite_name, const FuzzReport& report,
                 TextStyle style) {
    constexpr const char* elements[] = {nullptr, "failure", "error", "error", "skipped"};
    style.colour = false;
    ptree document;
    ptree& suite = document.add_child("testsuites.testsuite", {});
    suite.put("<xmlattr>.name", printable(suite_name));
    std::map<std::string, int> counts;
    for (const RoutineReport& routine : report.routines) {
        ptree& test = suite.add_child("testcase", {});
        test.put("<xmlattr>.classname", printable(suite_name));
        test.put("<xmlattr>.name", printable(routine.entry->name));
        std::string assumed;
        for (const lifter::Assumption& each : routine.assumes) assumed += fmt::format("rests on: {}\n", each.text);
        const char* const element = elements[static_cast<int>(routine.verdict)];
        if (element != nullptr) {
            ++counts[element];
            test.add(element, printable(remarks_on(routine, report.oracle, style)))
                .put("<xmlattr>.message", name_of(routine.verdict));
        }
        if (!assumed.empty()) test.add("system-out", printable(assumed));
    }
    suite.put("<xmlattr>.tests", report.routines.size());
    suite.put("<xmlattr>.failures", counts["failure"]);
    suite.put("<xmlattr>.errors", counts["error"]);
    suite.put("<xmlattr>.skipped", counts["skipped"]);
    std::ostringstream text;
    write_xml(text, document, boost::property_tree::xml_writer_make_settings<std::string>(' ', 2));
    write_file(path, text.str());
}

} // namespace podlift::harness
