import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.*;
import java.nio.charset.StandardCharsets;
import java.util.*;
import org.apache.lucene.analysis.*;
import org.apache.lucene.analysis.core.WhitespaceAnalyzer;
import org.apache.lucene.analysis.standard.StandardAnalyzer;
import org.apache.lucene.analysis.synonym.*;
import org.apache.lucene.analysis.tokenattributes.CharTermAttribute;
import querqy.model.*;
import querqy.parser.WhiteSpaceQuerqyParser;
import querqy.rewrite.RewriteChain;
import querqy.rewrite.commonrules.*;
import querqy.rewrite.commonrules.model.BoostInstruction.BoostMethod;
import querqy.rewrite.commonrules.select.ExpressionCriteriaSelectionStrategyFactory;
import querqy.rewrite.experimental.LocalSearchEngineRequestAdapter;
import querqy.rewrite.lookup.preprocessing.LookupPreprocessorType;

/** Reads lines of JSON, [engine, rules, query...], and answers each with the queries' terms. */
public class Engines {
    public static void main(String[] arguments) throws IOException {
        var json = new ObjectMapper();
        var in = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        var out = new PrintStream(System.out, true, StandardCharsets.UTF_8);
        for (String line; (line = in.readLine()) != null; ) {
            var job = List.of(json.readValue(line, String[].class));
            var queries = job.subList(2, job.size());
            Object answer;
            try {
                answer = switch (job.get(0)) {
                    case "querqy" -> querqy(job.get(1), queries);
                    case "standard" -> lucene(new StandardAnalyzer(), job.get(1), queries);
                    default -> lucene(new WhitespaceAnalyzer(), job.get(1), queries);
                };
            } catch (Exception error) {
                answer = error.toString();
            }
            out.println(json.writeValueAsString(answer));
        }
    }

    static List<List<String>> lucene(Analyzer analyzer, String rules, List<String> queries)
            throws Exception {
        var parser = new SolrSynonymParser(true, true, analyzer);
        parser.parse(new StringReader(rules));
        SynonymMap map = parser.build();
        var answers = new ArrayList<List<String>>();
        for (String query : queries) {
            TokenStream words = analyzer.tokenStream("text", query);
            try (var stream = map.fst == null ? words : new SynonymGraphFilter(words, map, true)) {
                var term = stream.addAttribute(CharTermAttribute.class);
                var terms = new ArrayList<String>();
                for (stream.reset(); stream.incrementToken(); ) terms.add(term.toString());
                stream.end();
                answers.add(terms);
            }
        }
        return answers;
    }

    static List<List<String>> querqy(String rules, List<String> queries) throws IOException {
        var chain = new RewriteChain(List.of(new SimpleCommonRulesRewriterFactory(
                "rules", new StringReader(rules), false, BoostMethod.ADDITIVE,
                new WhiteSpaceQuerqyParserFactory(), Map.of(),
                new ExpressionCriteriaSelectionStrategyFactory(), false,
                LookupPreprocessorType.LOWERCASE)));
        var answers = new ArrayList<List<String>>();
        for (String query : queries) {
            var terms = new ArrayList<String>();
            var collector = new AbstractNodeVisitor<Void>() {
                @Override
                public Void visit(Term term) {
                    String field = term.getField() == null ? "" : "[" + term.getField() + "]";
                    terms.add(field + term.getValue());
                    return null;
                }
            };
            var parsed = new ExpandedQuery(new WhiteSpaceQuerqyParser().parse(query));
            var request = new LocalSearchEngineRequestAdapter(chain, Map.of());
            chain.rewrite(parsed, request).getExpandedQuery().getUserQuery().accept(collector);
            answers.add(terms);
        }
        return answers;
    }
}
