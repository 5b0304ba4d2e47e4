/* The input is a Schematron schema. A small document is validated against it, and each report is printed. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <libxml/parser.h>
#include <libxml/schematron.h>

static char text[1 << 20];
static const char DOCUMENT[] =
    "<library xmlns:x='urn:extra'>"
    "<book id='one' x:shelf='top'><author>Anon</author><x:note>worn</x:note></book>"
    "<book id='two'><title>Tables</title></book>"
    "</library>";

static void ignore(void *context, const char *format, ...) {}

static void print_report(void *context, xmlErrorPtr report)
{
    printf("%s", report->message ? report->message : "\n");
}

static void validate(xmlSchematronPtr schema, xmlDocPtr document, int options)
{
    xmlSchematronValidCtxtPtr validator = xmlSchematronNewValidCtxt(schema, options);

    xmlSchematronSetValidStructuredErrors(validator, print_report, NULL);
    puts(xmlSchematronValidateDoc(validator, document) ? "invalid" : "valid");
    xmlSchematronFreeValidCtxt(validator);
}

int main(int count, char **arguments)
{
    FILE *input = count > 1 ? fopen(arguments[1], "rb") : NULL, *verdict;
    size_t length = input ? fread(text, 1, sizeof text, input) : 0;
    xmlSchematronPtr schema = NULL;
    xmlDocPtr given;

    xmlSetGenericErrorFunc(NULL, ignore);
    if ((given = xmlReadMemory(text, length, "schema", NULL, XML_PARSE_NONET)))
        schema = xmlSchematronParse(xmlSchematronNewDocParserCtxt(given));
    puts(schema ? "parsed" : "refused");
    if (schema) {
        xmlDocPtr document = xmlReadMemory(DOCUMENT, strlen(DOCUMENT), "document", NULL, 0);

        validate(schema, document, XML_SCHEMATRON_OUT_ERROR);
        validate(schema, document, XML_SCHEMATRON_OUT_TEXT);
    }
    if (getenv("PLANT_VIOLATION")) {
        volatile char *volatile one = malloc(1);
        one[1] = 0;
    }
    verdict = fopen(getenv("VERDICT"), "w");
    return !verdict || fputs("safe", verdict) < 0 || fclose(verdict);
}
