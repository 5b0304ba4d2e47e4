# The library is shared, so that a change to it links nothing else again.
SOURCES := SAX SAX2 HTMLparser HTMLtree buf c14n catalog chvalid debugXML dict encoding entities error globals hash legacy \
	list parser parserInternals pattern relaxng schematron threads tree uri valid xinclude xlink xmlIO xmlmemory xmlreader \
	xmlregexp xmlsave xmlschemas xmlschemastypes xmlstring xmlunicode xmlwriter xpath xpointer
EXAMPLES := io1 io2 parse1 parse2 parse3 parse4 reader1 reader2 reader3 reader4 tree1 tree2 xpath1 xpath2
WITHOUT := python zlib lzma ftp http modules docbook icu
FLAGS := $(CFLAGS) -O0 -w -I$(OUT) -I$(OUT)/include -Iinclude
LINK := $(LDFLAGS) -L$(OUT) -Wl,-rpath,$(OUT) -lxml2

all: $(OUT)/validate $(OUT)/testdict $(EXAMPLES:%=$(OUT)/%)

$(OUT)/config.h:
	cd $(OUT) && CFLAGS= LDFLAGS= sh $(SRC)/configure -q --disable-dependency-tracking $(WITHOUT:%=--without-%)

$(OUT)/%.o: %.c | $(OUT)/config.h
	$(CC) $(FLAGS) -fPIC -MMD -MP -c $< -o $@

$(OUT)/libxml2.so: $(SOURCES:%=$(OUT)/%.o)
	$(CC) -shared $^ $(LDFLAGS) -lm -o $@

$(OUT)/validate: driver/validate.c $(wildcard include/libxml/*.h) | $(OUT)/libxml2.so
	$(CC) $(FLAGS) $< $(LINK) -o $@

$(OUT)/testdict: testdict.c | $(OUT)/libxml2.so
	$(CC) $(FLAGS) $< $(LINK) -o $@

$(OUT)/%: doc/examples/%.c | $(OUT)/libxml2.so
	$(CC) $(FLAGS) $< $(LINK) -o $@

$(OUT)/%.d: ;
-include $(wildcard $(OUT)/*.d)
