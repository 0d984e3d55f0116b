#include "harness/tools/fuzz/report.hpp"

#include <fmt/format.h>
#include <boost/property_tree/xml_parser.hpp>

#include <map>
#include <sstream>

#include "lifter/manifest/toml_text.hpp"
#include "support/files.hpp"
#include "support/printable.hpp"

namespace podlift::harness {
namespace {

using boost::property_tree::ptree;

// XML has no way to write control characters or broken UTF-8.
std::string for_xml(const std::string& text) { return printable(lifter::to_utf8(text)); }

} // namespace

void write_junit(const std::filesystem::path& path, const std::string& suite_name, const FuzzReport& report,
                 const Invocation& invocation) {
    constexpr const char* elements[] = {nullptr, "failure", "error", "error", "skipped"};
    ptree document;
    ptree& suite = document.add_child("testsuites.testsuite", {});
    suite.put("<xmlattr>.name", for_xml(suite_name));
    std::map<std::string, int> counts;
    for (const RoutineReport& routine : report.routines) {
        ptree& test = suite.add_child("testcase", {});
        test.put("<xmlattr>.classname", for_xml(suite_name));
        test.put("<xmlattr>.name", for_xml(routine.entry->name));
        std::string assumed;
        for (const lifter::Assumption& each : routine.assumes) assumed += fmt::format("rests on: {}\n", each.text);
        const char* const element = elements[static_cast<int>(routine.verdict)];
        if (element != nullptr) {
            ++counts[element];
            Document remarks;
            remarks.indented().add(remarks_on(routine, report.oracle, invocation));
            test.add(element, for_xml(as_text(remarks))).put("<xmlattr>.message", name_of(routine.verdict));
        }
        if (!assumed.empty()) test.add("system-out", for_xml(assumed));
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
